"""Tables of labels, for whole files and for ranges of time."""

import numpy as np
import pytest
from samples import write
from test_cases import PAW, prepared, save, wide

from skelgcn import InputError

RANGES = [("sit", 0.5, 1.5), ("stand", 2.0, 3.0)]


def labelled(folder, text, names=("rec0", "rec1")):
    """Recordings of four seconds each."""
    for seed, name in enumerate(names):
        save(folder / "raw" / f"{name}.npy", np.random.default_rng(seed).normal(size=(120, 3, 3)))
    return prepared(folder, folder / "raw", PAW, labels=str(write(folder / "labels.csv", text)))


def spans(store):
    return [store.span(index) for index in range(len(store.labels))]


TABLES = {
    "seconds": "video,start,end,label\nrec0,0.5,1.5,sit\nrec0.npy,2,3,stand\n",
    "out of order": "Label,To,From,File name\nstand,3,2,rec0\nsit,1.5,.5,rec0\n",
    "another extension": "file;start (s);end (s);action\nC:\\videos\\rec0.mp4;0,5;1,5;sit\nrec0.mp4;2;3;stand\n",
    "clock": "file,Start time,End time,Activity\nrec0,0:00.5,0:01.5,sit\nrec0,00:00:02,00:00:03.000,stand\n",
    "frames": "file,start_frame,end_frame,label\nrec0,15,45,sit\nrec0,60,90,stand\n",
    "frames last": "file,frame_start,frame_end,class\nrec0,15,45,sit\nrec0,60,90,stand\n",
    "milliseconds": "file,onset_ms,offset_ms,label\nrec0,500,1500,sit\nrec0,2000,3000,stand\n",
    "duration": "file,start,duration,label\nrec0,0.5,1,sit\nrec0,2,1,stand\n",
    "BORIS aggregated": (
        "Observation id\tMedia file\tTotal length\tFPS\tSubject\tBehavior\tBehavioral category\tBehavior type\t"
        "Start (s)\tStop (s)\tDuration (s)\tImage index start\tComment start\n"
        "o\t/a/rec0.mp4\t4\t30\tNo focal subject\tsit\t\tSTATE\t0.500\t1.500\t1.000\tNA\t\n"
        "o\t/a/rec0.mp4\t4\t30\tNo focal subject\tsneeze\t\tPOINT\t1.700\t1.700\tNA\tNA\t\n"
        "o\t/a/rec0.mp4\t4\t30\tNo focal subject\tstand\t\tSTATE\t2.000\t3.000\t1.000\tNA\t\n"
    ),
    "BORIS events": (
        "Observation id,o,,,\nMedia file(s),,,,\nTime,Media file path,Subject,Behavior,Status\n"
        "0.5,rec0.mp4,,sit,START\n1.5,rec0.mp4,,sit,STOP\n2,rec0.mp4,,stand,START\n3,rec0.mp4,,stand,STOP\n"
    ),
    "ELAN": (
        "Begin Time - hh:mm:ss.ms\tBegin Time - ss.msec\tEnd Time - hh:mm:ss.ms\tEnd Time - ss.msec\tMoves\tFile\n"
        "00:00:00.500\t0.5\t00:00:01.500\t1.5\tsit\trec0.eaf\n00:00:02.000\t2.0\t00:00:03.000\t3.0\tstand\trec0.eaf\n"
    ),
    "ELAN in milliseconds": (
        "Tier\tBegin Time - msec\tEnd Time - msec\tDuration - msec\tAnnotation\tFile\tFile Path\n"
        "a\t500\t1500\t1000\tsit\trec0.eaf\t/a/rec0.eaf\na\t2000\t3000\t1000\tstand\trec0.eaf\t/a/rec0.eaf\n"
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_ranges_as_annotators_write_them(tmp_path, name):
    store = labelled(tmp_path, TABLES[name])
    assert (store.names, store.performers, [span[:3] for span in spans(store)]) == (["rec0.npy"], [""], RANGES)
    assert store.span_poses(0).coordinates.tolist() == store.poses(0).coordinates[15:45].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label\n0.5,1.5,sit\n2,3,stand\n",
        "default\t\t00:00:00.500\t0.5\t00:00:01.500\t1.5\t00:00:01.000\t1.0\tsit\n"
        "default\t\t00:00:02.000\t2.0\t00:00:03.000\t3.0\t00:00:01.000\t1.0\tstand\n",
        "0.500000\t1.500000\tsit\n2.000000\t3.000000\tstand\n",
    ],
    ids=["header", "ELAN without a header", "Audacity"],
)
def test_the_only_recording_needs_no_name(tmp_path, text):
    assert [span[:3] for span in spans(labelled(tmp_path, text, ["rec0"]))] == RANGES


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("rec0,1,2,stand,train", "line 3: 'stand' overlaps 'sit' of line 2"),
        ("rec0,3,2,stand,train", "line 3: .* runs backwards"),
        ("rec0,3,9,stand,train", "line 3: .* past the end of rec0.npy, at 4.00 s"),
        ("rec0,3,,stand,train", "line 3: a range needs both"),
        ("rec0,soon,3,stand,train", "line 3: 'soon' is not a number"),
        ("rec0,2,3,stand,test", "line 3: .* one side"),
        ("rec1,2,3,stand,", "the split is blank on line 3"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, row, cause):
    with pytest.raises(InputError, match=rf"labels\.csv: {cause}"):
        labelled(tmp_path, f"file,start,end,label,split\nrec0,0.5,1.5,sit,train\n{row}\n")


def test_ranges_may_belong_to_one_of_several_people(tmp_path):
    values = np.random.default_rng(0).normal(size=(240, 3, 3)).round(3)
    columns = {"frame": np.repeat(range(120), 2), "track": [7, 9] * 120}
    file = write(
        tmp_path / "two.csv", wide("{joint}_{axis}", values, ("wrist", "left_toe", "right_toe"), "xyz", **columns)
    )
    labels = write(tmp_path / "labels.csv", "file,person,start,end,label\ntwo,7,0,2,sit\ntwo,9,1,3,stand\n")
    store = prepared(tmp_path, file, PAW, labels=str(labels))
    assert spans(store) == [("sit", 0, 2, 7), ("stand", 1, 3, 9)]
    assert store.span_poses(1).everyone() == [9]


@pytest.mark.parametrize("times", ["", "0,1"])
def test_subject_1_is_the_performer_and_not_the_second_body(tmp_path, times):
    np.save(tmp_path / "two.npy", np.random.default_rng(0).normal(size=(60, 2, 3, 3)))
    labels = write(
        tmp_path / "labels.csv", f"file,subject,label{times and ',start,end'}\ntwo,1,hug{times and ','}{times}\n"
    )
    store = prepared(tmp_path, tmp_path / "two.npy", PAW, labels=str(labels))
    assert (store.performers, store.span_poses(0).everyone()) == (["1"], [0, 1])


def test_a_toolboxs_list_gives_numbered_classes_and_val_rows_are_validation(tmp_path):
    assert [span.label for span in spans(labelled(tmp_path, "raw/rec0.mp4 1\nraw/rec1.mp4 0\n"))] == [
        "class 1",
        "class 0",
    ]
    store = labelled(tmp_path, "file,label,split\nrec0,sit,train\nrec1,sit,val\n")
    assert store.splits == {"given": {"train": [0], "validation": [1], "test": []}}


def test_ranges_that_only_share_a_frame_are_trimmed(tmp_path):
    store = labelled(tmp_path, "file,start_frame,end_frame,label\nrec0,15,46,sit\nrec0,45,90,stand\n")
    assert [span[:3] for span in spans(store)] == [("sit", 0.5, 1.5), ("stand", 1.5, 3)]
