"""Joist and Beam Python play the same streams, and must give the same panes.

Beam's local runner stalls when a window ends with elements that no trigger has fired, so whole
pipelines are compared only for triggers that follow the watermark. Beam's trigger driver, which
that runner calls, is compared for all. These differences are allowed for:

- Beam Python never expires a window. It has no last pane for unfired elements, and lets an element
  join a session that has expired.
- With late data in sessions, it still fires the clock timers of sessions that were merged away, and
  keeps a finished session closed when it grows, where Joist opens it again.
- Its pane timings come from its output watermark, so only on-time panes are compared by timing.
"""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.direct.clock import TestClock as BeamClock
from apache_beam.testing.test_stream import TestStream as BeamStream
from apache_beam.transforms import trigger, window
from apache_beam.utils.timestamp import MIN_TIMESTAMP, Timestamp
from apache_beam.utils.windowed_value import PaneInfoTiming, WindowedValue

ROOT = Path(__file__).resolve().parents[3]
PLAY_STREAM = ROOT / os.environ.get("JOIST_BUILD", "build") / "tests/play_stream"

Event = tuple[Any, ...]
KEYS = (0, 1)
WINDOWS = {
    "sliding 10000 10000 3000": window.FixedWindows(10, offset=3),
    "sliding 10000 4000 0": window.SlidingWindows(10, 4),
    "sessions 4000": window.Sessions(4),
}
# In prefix notation, as play_stream reads them.
WATERMARK_TRIGGERS = [
    "default",
    "watermark never never",
    "watermark count 2 count 1",
    "watermark clock 5000 count 1",
]
OTHER_TRIGGERS = [
    "count 3",
    "repeatedly count 3",
    "repeatedly clock 5000",
    "repeatedly any count 3 count 2",
    "repeatedly all count 3 count 2",
    "each count 1 repeatedly count 2",
    "finally repeatedly count 2 count 5",
]


class Pane(NamedTuple):
    key: int
    start: int
    end: int
    number: int
    timing: int
    values: list[int]
    is_last: bool


def beam_trigger(words: Iterator[str]) -> Any:
    match next(words):
        case "default":
            return trigger.DefaultTrigger()
        case "never":
            return None
        case "count":
            return trigger.AfterCount(int(next(words)))
        case "clock":
            return trigger.AfterProcessingTime(int(next(words)) // 1000)
        case "repeatedly":
            return trigger.Repeatedly(beam_trigger(words))
        case kind:
            make = {
                "watermark": trigger.AfterWatermark,
                "any": trigger.AfterAny,
                "all": trigger.AfterAll,
                "each": trigger.AfterEach,
                "finally": trigger.OrFinally,
            }[kind]
            return make(beam_trigger(words), beam_trigger(words))


def random_events(seed: str, most_late: int) -> list[Event]:
    """Watermarks fall between seconds: Beam's SDKs differ on the very instant of expiry."""
    rng = random.Random(seed)
    events: list[Event] = []
    watermark = 20
    for value in range(30):
        events.append(
            ("element", (watermark + rng.randint(-most_late, 12)) * 1000, rng.choice(KEYS), value)
        )
        if rng.random() < 0.25:
            watermark += rng.randint(1, 8)
            events.append(("watermark", watermark * 1000 + 500))
        if rng.random() < 0.2:
            events.append(("wait", 3000))
    return events


def play_in_joist(script: str) -> list[Pane]:
    run = subprocess.run([PLAY_STREAM], input=script, capture_output=True, text=True, check=True)
    return [Pane(*json.loads(line)) for line in run.stdout.splitlines()]


def pane_of(group: Any, w: Any, pane: Any) -> Pane:
    start, end = w.start.micros // 1000, w.end.micros // 1000
    return Pane(group[0], start, end, pane.index, pane.timing, sorted(group[1]), pane.is_last)


BEAM_PANES: list[Pane] = []


def record(group: Any, w: Any = beam.DoFn.WindowParam, pane: Any = beam.DoFn.PaneInfoParam) -> None:
    BEAM_PANES.append(pane_of(group, w, pane))


def play_in_beam(events: list[Event], window_into: Any) -> list[Pane]:
    stream = BeamStream()
    for kind, millis, *element in events:
        if kind == "element":
            stream.add_elements([window.TimestampedValue(tuple(element), millis / 1000)])
        elif kind == "watermark":
            stream.advance_watermark_to(millis / 1000)
        else:
            stream.advance_processing_time(millis / 1000)
    stream.advance_watermark_to_infinity()
    BEAM_PANES.clear()
    options = PipelineOptions(
        [], runner="BundleBasedDirectRunner", streaming=True, allow_unsafe_triggers=True
    )
    with beam.Pipeline(options=options) as pipeline:
        _ = pipeline | stream | window_into | beam.GroupByKey() | beam.Map(record)
    return list(BEAM_PANES)


def play_in_beam_driver(events: list[Event], windowing: Any) -> list[Pane]:
    clock = BeamClock()
    driver = trigger.GeneralTriggerDriver(windowing, clock)
    states = {key: trigger.InMemoryUnmergedState() for key in KEYS}
    watermark = MIN_TIMESTAMP
    panes: list[Pane] = []

    def emit(key: int, fired: Any) -> None:
        panes.extend(pane_of((key, v.value), v.windows[0], v.pane_info) for v in fired)

    for kind, millis, *element in [*events, ("watermark", 10**12)]:
        if kind == "element":
            key, value = element
            time = Timestamp.of(millis / 1000)
            windows = windowing.windowfn.assign(window.WindowFn.AssignContext(time, value))
            values = [WindowedValue(value, time, tuple(windows))]
            emit(key, driver.process_elements(states[key], values, watermark, watermark))
        elif kind == "watermark":
            watermark = Timestamp.of(millis / 1000)
        else:
            clock.advance_time(millis / 1000)
        for key, state in states.items():
            due, _ = state.get_timers(clear=True, watermark=watermark, processing_time=clock.time())
            for window_id, (name, domain, time, _) in due:
                emit(key, driver.process_timer(window_id, name, domain, time, state))
    return panes


def contents(panes: list[Pane]) -> list[tuple[Any, ...]]:
    return sorted((p.key, p.start, p.end, p.number, p.values) for p in panes)


def on_time(panes: list[Pane]) -> list[Pane]:
    return [pane for pane in panes if pane.timing == PaneInfoTiming.ON_TIME]


def play(
    windows: str, fires: str, accumulating: bool, lateness: int
) -> tuple[list[Pane], list[Event], Any]:
    """Joist's panes, and the same events and WindowInto for Beam."""
    most_late = 9
    if windows.startswith("sessions"):  # No element may meet a session that has expired.
        most_late, lateness = (9, 1000) if lateness else (-1, 0)
    header = f"{windows} {fires} {int(accumulating)} {lateness * 1000}"
    events = random_events(header, most_late)
    ours = play_in_joist("\n".join([header, *(" ".join(map(str, event)) for event in events)]))
    assert ours
    modes = trigger.AccumulationMode
    window_into = beam.WindowInto(
        WINDOWS[windows],
        trigger=beam_trigger(iter(fires.split())),
        accumulation_mode=modes.ACCUMULATING if accumulating else modes.DISCARDING,
        allowed_lateness=lateness,
    )
    return ours, events, window_into


Case = tuple[str, str, bool, int]
CASES: list[Case] = [
    (windows, fires, accumulating, lateness)
    for windows in WINDOWS
    for fires in WATERMARK_TRIGGERS + OTHER_TRIGGERS
    for accumulating, lateness in [(False, 0), (False, 6), (True, 6)]
]


def has_late_sessions(case: Case) -> bool:
    return case[0].startswith("sessions") and case[3] > 0


def is_known_to_differ(case: Case) -> bool:
    return has_late_sessions(case) and ("clock" in case[1] or case[1] == "watermark never never")


@pytest.mark.parametrize(
    "case", [c for c in CASES if c[1] in WATERMARK_TRIGGERS and not has_late_sessions(c)], ids=str
)
def test_panes_match_those_of_a_beam_pipeline(case: Case) -> None:
    ours, events, window_into = play(*case)
    theirs = play_in_beam(events, window_into)
    assert contents(ours) == contents(theirs)
    assert contents(on_time(ours)) == contents(on_time(theirs))


@pytest.mark.parametrize("case", [c for c in CASES if not is_known_to_differ(c)], ids=str)
def test_panes_match_those_of_beams_trigger_driver(case: Case) -> None:
    ours, events, window_into = play(*case)
    fired = contents(play_in_beam_driver(events, window_into.windowing))
    if case[1] in OTHER_TRIGGERS:
        ours = [pane for pane in ours if not pane.is_last or contents([pane])[0] in fired]
    assert contents(ours) == fired
