-- Version 1. Times are seconds since 1970. A column marked JSON holds JSON text.

CREATE TABLE runs (
  id       INTEGER PRIMARY KEY,
  pipeline TEXT NOT NULL,
  file     TEXT NOT NULL,
  executor TEXT NOT NULL,
  joist    TEXT NOT NULL,  -- The release.
  outline  TEXT NOT NULL,  -- JSON: the DAG, as nested {name, after, note, tasks}.
  state    TEXT NOT NULL,  -- running, succeeded, failed, cancelled or killed
  started  REAL NOT NULL,
  ended    REAL,
  outputs  TEXT            -- JSON
);

CREATE TABLE tasks (
  id        INTEGER PRIMARY KEY,
  run       INTEGER NOT NULL REFERENCES runs,
  path      TEXT NOT NULL,  -- Such as sweep[2]/train.
  node      TEXT NOT NULL,  -- The same without indexes: its place in the outline.
  state     TEXT NOT NULL,  -- A run's states, or cached, skipped or blocked.
  started   REAL NOT NULL,
  ended     REAL,
  attempts  INTEGER NOT NULL DEFAULT 0,
  note      TEXT,           -- Why it ran, or why it did not succeed.
  image     TEXT,
  command   TEXT,           -- JSON
  log       TEXT,           -- Relative to the root.
  container TEXT,           -- Its name, while one may exist.
  reused    INTEGER REFERENCES tasks,  -- The task whose outputs a cached one took.
  cache_key TEXT,
  key_parts TEXT,           -- JSON: a checksum for each thing in the key.
  watched   TEXT            -- JSON: a checksum for each path that a value or the command names.
);
CREATE INDEX tasks_by_run ON tasks (run);
CREATE INDEX tasks_by_path ON tasks (path);
CREATE INDEX tasks_by_key ON tasks (cache_key) WHERE state = 'succeeded';

CREATE TABLE run_parameters (
  run   INTEGER NOT NULL REFERENCES runs,
  name  TEXT NOT NULL,
  value TEXT NOT NULL,  -- JSON
  PRIMARY KEY (run, name)
) WITHOUT ROWID;

CREATE TABLE parameters (
  task      INTEGER NOT NULL REFERENCES tasks,
  direction TEXT NOT NULL,  -- input or output
  name      TEXT NOT NULL,
  value     TEXT NOT NULL,  -- JSON
  PRIMARY KEY (task, direction, name)
) WITHOUT ROWID;

CREATE TABLE artifacts (
  task      INTEGER NOT NULL REFERENCES tasks,
  direction TEXT NOT NULL,
  name      TEXT NOT NULL,
  position  INTEGER NOT NULL,  -- In a list of artifacts.
  type      TEXT NOT NULL,
  uri       TEXT NOT NULL,
  checksum  TEXT NOT NULL,
  metadata  TEXT NOT NULL,     -- JSON
  PRIMARY KEY (task, direction, name, position)
) WITHOUT ROWID;

-- Which tasks made each input.
CREATE TABLE sources (
  task     INTEGER NOT NULL REFERENCES tasks,
  input    TEXT NOT NULL,
  producer INTEGER NOT NULL REFERENCES tasks,
  PRIMARY KEY (task, input, producer)
) WITHOUT ROWID;

-- Saves reading a large file again while its stamp (inode, size and times) stays the same.
CREATE TABLE files (
  path     TEXT PRIMARY KEY,
  stamp    TEXT NOT NULL,
  checksum TEXT NOT NULL
) WITHOUT ROWID;

PRAGMA user_version = 1;
