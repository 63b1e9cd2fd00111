"""Programs written against a release keep working, and what it stored opens. Never change the pinned files."""

import io
import json
from pathlib import Path
from pkgutil import resolve_name

import pytest
from pinning import KEYS, MODES, ROWS, TABLE, TYPES, VERSIONS, interface, write_folders

import mrcore
from mrcore import Job, Tsv, hadoop

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
TABLES = sorted(path for release in RELEASES for name in ("table.*", "by-city-*") for path in release.glob(name))
# These were changed on purpose, and the changelog has their upgrade steps.
NEW_DEFAULTS = {"defuse_formulas KEYWORD_ONLY False": "defuse_formulas KEYWORD_ONLY True"}
RESULT = "paths counters user_counters times partition_records partition_rows first_skipped warnings"
COUNTERS = """rows_read rows_filtered rows_skipped empty_rows empty_values title_lines header_lines comment_lines
records_shuffled spills spilled_bytes rows_written"""


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


def instance_of(name):
    return mrcore.Column(str) if name == "mrcore.Column" else resolve_name(name)()


def test_names_arguments_and_flags_are_kept(release):
    now = interface()
    for name, released in json.loads((release / "interface.json").read_text()).items():
        if "Output." in name:  # Only mrcore calls an output format's methods, and no manual has shown them.
            continue
        pinned = [NEW_DEFAULTS.get(parameter, parameter) for parameter in released]
        if name not in now:  # A class's attribute may have become one of each instance.
            assert hasattr(instance_of(name.rpartition(".")[0]), name.rpartition(".")[2]), name
            continue
        assert set(pinned) <= set(now[name]), name
        if not name.startswith("mrcore "):
            positional = [parameter for parameter in pinned if " POSITIONAL" in parameter]
            assert now[name][: len(positional)] == positional, name
            assert [new for new in set(now[name]) - set(pinned) if new.count(" ") < 2 and " VAR_" not in new] == []


def test_the_keywords_of_run_and_the_counters_are_kept():
    keywords = dict.fromkeys(
        ["partitioner", "memory", "threads", "tmp", "encoding", "delimiter", "decimal_mark", "date_order", "spark"]
    )
    flags = dict.fromkeys(["total_order", "skip_bad_records", "progress", "overwrite"], False)
    now = Job().run([1], io.BytesIO(), reducers=1, format=None, **keywords, **flags)
    assert set(RESULT.split()) <= vars(now).keys()
    assert set(COUNTERS.split()) <= now.counters.keys()


def test_keys_and_their_partitions_are_the_same(release):
    for key, line in zip(KEYS, (release / "keys.txt").read_text().splitlines(), strict=True):
        encoded, partition = bytes.fromhex(line.split()[0]), int(line.split()[1])
        assert (mrcore.encode_key(key), mrcore.decode_key(encoded)) == (encoded, key)
        assert mrcore.partition_of(encoded, 1000) == partition


def test_output_folders_open_and_are_written_alike(release, tmp_path):
    text = Tsv(columns={"k": str, "n": int})
    for name, format in [("hashed", text), ("gzipped", text), ("sequence", hadoop.SequenceFile())]:
        assert sorted(Job(input=format).rows(release / name)) == sorted(ROWS)
    write_folders(tmp_path)
    ours, pinned = ({path.name: path.read_bytes() for path in top.glob("hashed/part-*")} for top in (tmp_path, release))
    assert ours == pinned


@pytest.mark.parametrize("path", TABLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_tables_open(path):
    job = Job(order_by="note", values=[mrcore.col(name).cast(type) for name, type in TYPES.items()])
    assert list(job.rows(path)) == sorted(TABLE, key=lambda row: row[3])


@pytest.mark.parametrize("release", RELEASES[2:], ids=lambda path: path.name)
def test_text_in_folders_names_opens_as_text(release):
    assert list(Job().rows(release / "by-version")) == VERSIONS


@pytest.mark.parametrize(("compression", "codec"), MODES)
def test_sequence_files_open(release, compression, codec):
    with hadoop.Reader(release / f"{compression}-{codec}.seq") as reader:
        assert (reader.compression, reader.codec, list(reader)) == (compression, codec, ROWS)
