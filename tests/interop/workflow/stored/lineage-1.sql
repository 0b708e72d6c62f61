PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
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
INSERT INTO "artifacts" VALUES(1,'output','artifact',0,'system.Dataset','/data/raw.txt','sha256:87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7','{}');
INSERT INTO "artifacts" VALUES(2,'input','x',0,'system.Dataset','/data/raw.txt','sha256:87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7','{}');
INSERT INTO "artifacts" VALUES(2,'output','model',0,'system.Model','/data/.joist/runs/1/1-train/model','sha256:cf945b5236e101dbe0471d5200f28b1ae64f21c1f35bf55fcf40cd0fe42cd8e7','{}');
INSERT INTO "artifacts" VALUES(4,'output','artifact',0,'system.Dataset','/data/raw.txt','sha256:87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7','{}');
INSERT INTO "artifacts" VALUES(5,'input','x',0,'system.Dataset','/data/raw.txt','sha256:87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7','{}');
INSERT INTO "artifacts" VALUES(5,'output','model',0,'system.Model','/data/.joist/runs/1/1-train/model','sha256:cf945b5236e101dbe0471d5200f28b1ae64f21c1f35bf55fcf40cd0fe42cd8e7','{}');
CREATE TABLE files (
  path     TEXT PRIMARY KEY,
  stamp    TEXT NOT NULL,
  checksum TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "files" VALUES('/bin/sh','65024 247072 125640 1672924848.0 1672924848.0','sha256:f5adb8bf0100ed0f8c7782ca5f92814e9229525a4b4e0d401cf3bea09ac960a6');
CREATE TABLE parameters (
  task      INTEGER NOT NULL REFERENCES tasks,
  direction TEXT NOT NULL,  -- input or output
  name      TEXT NOT NULL,
  value     TEXT NOT NULL,  -- JSON
  PRIMARY KEY (task, direction, name)
) WITHOUT ROWID;
INSERT INTO "parameters" VALUES(1,'input','uri','"raw.txt"');
INSERT INTO "parameters" VALUES(2,'output','rows','1');
INSERT INTO "parameters" VALUES(3,'input','status','0');
INSERT INTO "parameters" VALUES(4,'input','uri','"raw.txt"');
INSERT INTO "parameters" VALUES(5,'output','rows','1');
INSERT INTO "parameters" VALUES(6,'input','status','1');
CREATE TABLE run_parameters (
  run   INTEGER NOT NULL REFERENCES runs,
  name  TEXT NOT NULL,
  value TEXT NOT NULL,  -- JSON
  PRIMARY KEY (run, name)
) WITHOUT ROWID;
INSERT INTO "run_parameters" VALUES(1,'status','0');
INSERT INTO "run_parameters" VALUES(2,'status','1');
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
INSERT INTO "runs" VALUES(1,'sample','/data/flow.yaml','process','0.1.0','[{"after":["train"],"name":"check","note":"when (int(tasks.train.rows) > 0)","tasks":[]},{"after":[],"name":"raw","note":"","tasks":[]},{"after":["raw"],"name":"train","note":"","tasks":[]}]','succeeded',1.79907152329408812517e+09,1.79907152332231092452e+09,'{"model":"/data/.joist/runs/1/1-train/model"}');
INSERT INTO "runs" VALUES(2,'sample','/data/flow.yaml','process','0.1.0','[{"after":["train"],"name":"check","note":"when (int(tasks.train.rows) > 0)","tasks":[]},{"after":[],"name":"raw","note":"","tasks":[]},{"after":["raw"],"name":"train","note":"","tasks":[]}]','failed',1.79907152348948621753e+09,1.79907152350541377065e+09,'{"model":"/data/.joist/runs/1/1-train/model"}');
CREATE TABLE sources (
  task     INTEGER NOT NULL REFERENCES tasks,
  input    TEXT NOT NULL,
  producer INTEGER NOT NULL REFERENCES tasks,
  PRIMARY KEY (task, input, producer)
) WITHOUT ROWID;
INSERT INTO "sources" VALUES(2,'x',1);
INSERT INTO "sources" VALUES(5,'x',4);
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
INSERT INTO "tasks" VALUES(1,1,'raw','raw','succeeded',1.79907152330622339248e+09,1.79907152331349635119e+09,0,'imports /data/raw.txt',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(2,1,'train','train','succeeded',1.79907152331388759617e+09,1.7990715233199551105e+09,1,'no earlier result',NULL,'["/bin/sh","-c","echo w >\"$0\"; echo 1 >\"$1\"","/data/.joist/runs/1/1-train/model","/data/.joist/runs/1/1-train/rows"]','runs/1/1-train.log',NULL,NULL,'4b016a623b3564a1ea488d237c53a8d158650bdce31d9c2c781bebc382674d17','{"input x":"1685f3958fccb584c75c004a57693fddab7eabbd85fa8eebe5e4e48880b65b05","program /bin/sh":"sha256:f5adb8bf0100ed0f8c7782ca5f92814e9229525a4b4e0d401cf3bea09ac960a6","program /usr/bin/echo":"sha256:a049fb47554c6cde2ee452e5d87f6386abb63af7cdcae9cd0dc99fc80e0bcf35","program /usr/bin/w":"sha256:79a5db64fa15b8c9db7c5a24ee3404392f5d1d06e6266d9f20797b90b295f67d","the command":"6fa9f2eb9ec045e0e90dac92bb5df486b4db3b254cb0f64d34940b14964a269a","the outputs'' declaration":"4d62857d999a660a941cb474299ee89abea18f1056f145b59958c08bae17d415"}','{}');
INSERT INTO "tasks" VALUES(3,1,'check','check','succeeded',1.79907152332051587101e+09,1.79907152332205176352e+09,1,'no earlier result',NULL,'["/bin/sh","-c","exit $0","0"]','runs/1/2-check.log',NULL,NULL,'444de781457fac7dd04ea1a955834238382933dfa7a48c9226e8711145fc1296','{"input status":"d0bca111f8628137adc4c16f123496dcdd1d590d06cb5d9acd68b39fe656fb97","program /bin/sh":"sha256:f5adb8bf0100ed0f8c7782ca5f92814e9229525a4b4e0d401cf3bea09ac960a6","the command":"2abdc91dbd1f66a1ed0ac103a591dbc02b4960a6b051294a3ffcf1ebce7cb52e","the outputs'' declaration":"44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"}','{}');
INSERT INTO "tasks" VALUES(4,2,'raw','raw','succeeded',1.79907152349814963344e+09,1.79907152349842834474e+09,0,'imports /data/raw.txt',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(5,2,'train','train','cached',1.79907152349874019619e+09,1.79907152349913716316e+09,0,'from run 1',NULL,NULL,NULL,NULL,2,'4b016a623b3564a1ea488d237c53a8d158650bdce31d9c2c781bebc382674d17','{"input x":"1685f3958fccb584c75c004a57693fddab7eabbd85fa8eebe5e4e48880b65b05","program /bin/sh":"sha256:f5adb8bf0100ed0f8c7782ca5f92814e9229525a4b4e0d401cf3bea09ac960a6","program /usr/bin/echo":"sha256:a049fb47554c6cde2ee452e5d87f6386abb63af7cdcae9cd0dc99fc80e0bcf35","program /usr/bin/w":"sha256:79a5db64fa15b8c9db7c5a24ee3404392f5d1d06e6266d9f20797b90b295f67d","the command":"6fa9f2eb9ec045e0e90dac92bb5df486b4db3b254cb0f64d34940b14964a269a","the outputs'' declaration":"4d62857d999a660a941cb474299ee89abea18f1056f145b59958c08bae17d415"}','{}');
INSERT INTO "tasks" VALUES(6,2,'check','check','failed',1.79907152349928402897e+09,1.79907152350257658951e+09,1,'the command ended with exit status 1',NULL,'["/bin/sh","-c","exit $0","1"]','runs/2/1-check.log',NULL,NULL,'ed9b6b182e561fb166b85fcbff73a0f4a83ddf9ceb690982b4ae263025a119ef','{"input status":"080a9ed428559ef602668b4c00f114f1a11c3f6b02a435f0bdc154578e4d7f22","program /bin/sh":"sha256:f5adb8bf0100ed0f8c7782ca5f92814e9229525a4b4e0d401cf3bea09ac960a6","the command":"2abdc91dbd1f66a1ed0ac103a591dbc02b4960a6b051294a3ffcf1ebce7cb52e","the outputs'' declaration":"44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"}',NULL);
CREATE INDEX tasks_by_run ON tasks (run);
CREATE INDEX tasks_by_path ON tasks (path);
CREATE INDEX tasks_by_key ON tasks (cache_key) WHERE state = 'succeeded';
COMMIT;
PRAGMA user_version = 1;
