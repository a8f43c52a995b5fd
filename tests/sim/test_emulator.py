"""The emulated PX4 gives a real one's recorded answers to the recorded requests."""

import itertools

import numpy as np
import pytest
from captures import capture
from rig import EPOCH, Rig, decode

PX4 = (1, 1)


def answers(messages):
    """Acknowledgements in order for each command, and the states shown."""
    acks, states = {}, []
    for message in messages:
        if message.get_type() == "COMMAND_ACK":
            acks.setdefault(message.command, []).append((message.result, message.target_system))
        elif message.get_type() == "HEARTBEAT":
            states.append((hex(message.custom_mode), message.base_mode, message.system_status))
    return acks, [state for state, _ in itertools.groupby(states)]


def emulate(records, rig):
    # A heartbeat samples the state once a second, so it is taken when the recorded one was.
    rig.emulator._streams.pop(0, None)
    rig.emulator._streams.pop(42, None)  # and so does MISSION_CURRENT
    start = rig.settle(0.05 if rig.time else 1).time
    rig.link.inbox.clear()
    for time, sender, frame, message in records:
        rig.sleep_until(EPOCH + start + time)
        if sender != PX4:
            rig.px4_link.inbox.append(frame)
        elif message.get_type() == "HEARTBEAT":
            rig.emulator._send_heartbeat()
        elif message.get_type() == "MISSION_CURRENT":
            rig.emulator._send_progress()
    rig.settle(0.02)
    return [decode(frame) for frame in rig.link.inbox]


def stock(*faults):
    return Rig("default-params", *faults, condition="calm", start=(0, 0, 0), wall=50)


@pytest.mark.parametrize(
    "prefixes", [["a"], ["b1", "b2"], ["c"], ["e"], ["f1", "f2"]], ids="+".join
)
def test_the_same_acknowledgements_and_modes(prefixes):
    rig = stock("arming-denied@7.5") if prefixes == ["e"] else stock()
    if prefixes[0] == "f1":  # recorded with a joystick attached
        rig.commander.has_sticks, rig.commander.intended = True, "Position"
    for prefix in prefixes:
        records = capture(prefix)
        recorded = answers(message for _, sender, _, message in records if sender == PX4)
        assert answers(emulate(records, rig)) == recorded


def test_a_100_hz_pose_stream_is_as_uneven_as_px4s():
    def gaps(messages):
        stamps = np.array([m.time_usec for m in messages if m.get_type() == "ODOMETRY"])
        return np.diff(stamps[(stamps > 16e6) & (stamps < 20e6)])

    records = capture("a")
    ours, theirs = gaps(emulate(records, stock())), gaps(m for _, _, _, m in records)
    assert set(ours) == set(theirs) == {8000, 16000}
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.02)


def test_the_same_answers_to_missions():
    def said(messages):
        """The protocol's answers in order, and the states that the mission passes through."""
        words, states = [], []
        for m in messages:
            match m.get_type():
                case "MISSION_ACK":
                    words.append(("ack", m.type))
                case "MISSION_COUNT" | "MISSION_REQUEST_INT":
                    words.append((m.get_type(), getattr(m, "count", None), getattr(m, "seq", None)))
                case "MISSION_ITEM_INT":
                    words.append((m.seq, m.frame, m.command, m.x, m.y, m.z))
                case "COMMAND_ACK" if m.command in (224, 300):
                    words.append((m.command, m.result))
                case "MISSION_CURRENT":
                    states.append((m.total, m.mission_state))
        return [[key for key, _ in itertools.groupby(heard)] for heard in (words, states)]

    rig = Rig("default-params", condition="calm", site=(47.397743, 8.545593, 488))
    for prefix in ("d1", "d2", "d3"):
        rig.commander.set_mode("Hold")
        records = capture(prefix)
        assert said(emulate(records, rig)) == said(
            m for _, sender, _, m in records if sender == PX4
        )
