"""`mrcore streaming`: what its tasks are given, and what becomes of what they write."""

import bz2
import gzip
import os
import random
import sys
import tarfile
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from mrcore._cli import streaming
from mrcore._streaming.arguments import split_command
from mrcore.errors import InputError, JobError, WorkerError

COMPARATOR = "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
PARTITIONER = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
SUM = """awk -F '\t' '{ if (NR > 1 && $1 "" != key) { print key "\t" n; n = 0 } key = $1; n += $2 }
    END { if (NR) print key "\t" n }'"""
RESOURCES = [("64K", 1), ("64K", 3), ("1M", 2), ("256M", 4)]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parts(folder="out"):
    assert Path(folder, "_SUCCESS").exists()
    return [path.read_bytes() for path in sorted(Path(folder).glob("part-*"))]


def job(text, *options, **properties):
    """A property is written with _ for each dot."""
    if text is not None:
        Path("in").write_bytes(text)
    defined = [f"-D{name.replace('_', '.')}={value}" for name, value in properties.items()]
    assert streaming.main([*defined, "-input", "in", "-output", "out", "--overwrite", *map(str, options)]) == 0
    return parts()


def java_hash(data, code):
    for byte in data:
        code = (31 * code + (byte ^ 128) - 128) % 2**32
    return code % 2**31


@pytest.mark.parametrize(("memory", "threads"), RESOURCES)
@pytest.mark.parametrize("combiner", [[], ["-combiner", SUM]])
def test_word_count(memory, threads, combiner):
    rng = random.Random(1)
    words = [f"wé{rng.randrange(3000)}" for _ in range(40_000)]
    tasks = ["-mapper", "awk '{ print $1 \"\t1\" }'", "-reducer", SUM, *combiner]
    got = job(
        "\n".join(words).encode(),
        *tasks,
        "-numReduceTasks",
        3,
        "--memory",
        memory,
        "--threads",
        threads,
        mapred_map_tasks=4,
    )
    expected = [b""] * 3
    for word, count in sorted(Counter(map(str.encode, words)).items()):
        expected[java_hash(word, 1) % 3] += b"%s\t%d\n" % (word, count)
    assert got == expected


@pytest.mark.parametrize(("memory", "threads"), RESOURCES)
@pytest.mark.parametrize("reducer", [[], ["-reducer", "cat"]])
def test_secondary_sort_is_stable(memory, threads, reducer):
    rng = random.Random(2)
    rows = [(f"ü{rng.randrange(40)}".encode(), rng.randint(-50, 50), number) for number in range(40_000)]
    got = job(
        b"".join(b"%s\t%d\t%d\n" % row for row in rows),
        *("-mapper", "cat", *reducer, "-partitioner", PARTITIONER, "--memory", memory, "--threads", threads),
        stream_num_map_output_key_fields=2,
        mapreduce_partition_keypartitioner_options="-k1,1",
        mapreduce_job_output_key_comparator_class=COMPARATOR,
        mapreduce_partition_keycomparator_options="-k1,1 -k2,2nr",
        mapreduce_job_reduces=3,
        mapreduce_job_maps=3,
    )
    rows.sort(key=lambda row: (row[0], -row[1]))
    assert got == [b"".join(b"%s\t%d\t%d\n" % row for row in rows if java_hash(row[0], 0) % 3 == n) for n in range(3)]


def test_old_names_and_leading_fields():
    rows = [b"11.12.1.2", b"11.14.2.3", b"11.11.4.1", b"11.12.1.10", b"11.14.2.2"]
    got = job(
        b"\n".join(rows),
        *("-mapper", "cat", "-partitioner", PARTITIONER, "-jobconf", "mapred.reduce.tasks=12"),
        stream_map_output_field_separator=".",
        stream_num_map_output_key_fields=4,
        map_output_key_field_separator=".",
        num_key_fields_for_partition=2,
        mapred_output_key_comparator_class=COMPARATOR,
        mapred_text_key_comparator_options="-k4,4nr",
    )
    rows.sort(key=lambda row: -int(row.split(b".")[3]))
    assert got == [b"".join(row + b"\t\n" for row in rows if java_hash(row[:5], 0) % 12 == n) for n in range(12)]


@pytest.mark.parametrize(
    ("options", "properties", "expected"),
    [
        (["-reducer", "cat"], {}, b"a\t1\t2\nb,c;d\t\n"),
        (["-reducer", "NONE"], {}, b"b,c;d\t\na\t1\t2\n"),
        (["-numReduceTasks", 0, "-reducer", "false"], {"mapred_textoutputformat_separator": "="}, b"b,c;d=\na=1\t2\n"),
        (["-reducer", "cat", "-io", "keyonlytext"], {}, b"a\t1\t2\nb,c;d\n"),
        (["-reducer", "cat"], {"stream_map_output_field_separator": ",c"}, b"a\t1\t2\t\nb\t;d\n"),
        (["-reducer", "cat"], {"stream_reduce_input_field_separator": "|"}, b"a|1\t2\nb,c;d|\t\n"),
        (["-reducer", "cat"], {"stream_reduce_input": "keyonlytext"}, b"a\t\nb,c;d\t\n"),
        (["-reducer", "cat"], {"stream_reduce_output_field_separator": ";"}, b"a\t1\t2\t\nb,c\td\t\n"),
        (["-combiner", "cat"], {"stream_num_reduce_output_key_fields": 3}, b"a\t1\t2\t\nb,c;d\t\t\n"),
        (
            ["-inputformat", "KeyValueTextInputFormat"],
            {"key_value_separator_in_input_line": ","},
            b"a\t1\t2\t\nb\tc;d\n",
        ),
        (["-reducer", "org.apache.hadoop.mapred.lib.IdentityReducer"], {}, b"a\t1\t2\nb,c;d\t\n"),
    ],
)
def test_separators(options, properties, expected):
    assert job(b"b,c;d\na\t1\t2\n", "-mapper", "cat", *options, **properties) == [expected]


@pytest.mark.parametrize("split_size", [1, 2, 3, 7, 1000])
def test_line_ends_and_splits(split_size):
    text = b"\xef\xbb\xbfa\r\n\r\nb\rc\n\xef\xbb\xbf\xff\0\r\r\nlast"
    got = job(text, "-reducer", "NONE", "-io", "keyonlytext", mapred_max_split_size=split_size)
    assert b"".join(got) == b"a\n\nb\nc\n\xef\xbb\xbf\xff\0\n\nlast\n"
    assert (len(got) == 1) == (split_size == 1000)


def test_line_ends_across_pieces_of_input_and_output():
    assert job(b"ab\r\n" * 200_000 + b"x", "-reducer", "NONE") == [b"ab\t\n" * 200_000 + b"x\t\n"]
    mapper = """sh -c 'printf "a\\r"; sleep 0.05; printf "\\nb\\rc"'"""
    assert job(b"", "-mapper", mapper) == [b"a\t\nb\t\nc\t\n"]


def test_inputs_are_found_as_hadoop_finds_them():
    for name in "d/1", "d/_skipped", "d/.hidden", "e1", "e2", "f,g", "deep/er/h":
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    Path("z.gz").write_bytes(gzip.compress(b"z\n"))
    Path("y.bz2").write_bytes(bz2.compress(b"y"))
    got = job(b"", "-input", "d,e{1,2,3}", "f,g", "-input", f"file://{os.getcwd()}/*z*", "-io", "keyonlytext")
    assert got == [b"d/1\ne1\ne2\nf,g\ny\nz\n"]
    assert job(b"", "-input", "deep", mapred_input_dir_recursive="true") == [b"deep/er/h\t\n"]
    assert streaming.main(["-input", "deep", "-output", "other"]) == 5


def test_empty_parts():
    reducer = ["-reducer", "sh -c 'cat; echo end'", "-numReduceTasks", 3]
    assert job(b"a\n", *reducer) == [b"", b"", b"a\t\nend\t\n"]
    job(b"a\n", *reducer, "-lazyOutput")
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-00002"]
    assert job(None, "-numReduceTasks", 3, "-lazyOutput") == [b"a\t\n"]
    os.remove("in")
    os.mkdir("in")
    assert job(None, *reducer) == job(None, "-numReduceTasks", 3) == [b""] * 3


def test_compressed_output():
    codec = "org.apache.hadoop.io.compress.GzipCodec"
    [part] = job(b"b\na\n", mapred_output_compress="true", mapred_output_compression_codec=codec)
    assert gzip.decompress(part) == b"a\t\nb\t\n"
    assert Path("out/part-00000.gz").exists()


def test_task_environment():
    Path("site.xml").write_text(
        "<configuration><property><name>from.file</name><value>1</value></property></configuration>"
    )
    options = ["-reducer", "NONE", "-io", "keyonlytext", "-cmdenv", "GREETING=a b=c", "-conf", "site.xml"]
    _, second = job(b"a\nb\nc\nd\n", "-mapper", "env", "-D", "my-own.name=$(x)", *options, mapred_map_tasks=2)
    assert {
        *("GREETING=a b=c", "my_own_name=$(x)", "from_file=1", "mapreduce_job_reduces=0", "mapred_reduce_tasks=0"),
        *(f"mapreduce_map_input_file=file:{os.getcwd()}/in", f"map_input_file=file:{os.getcwd()}/in"),
        *("map_input_start=6", "mapreduce_map_input_length=2", "mapreduce_task_partition=1", "mapred_task_is_map=true"),
    } <= set(second.decode().splitlines())
    reducer = "sh -c 'echo $mapreduce_task_ismap $mapred_task_id | tee $mapreduce_task_output_dir/side'"
    assert job(b"a\n", "-reducer", reducer)[0].endswith(b"_r_000000_0\t\n")
    assert Path("out/side").read_text().startswith("false attempt_")


def test_shipped_files():
    Path("src").mkdir()
    Path("src/helper.py").write_text("WORD = 'helped'")
    Path("src/map.py").write_text(
        f"#!{sys.executable}\nimport helper\n"
        "print(helper.WORD, *(open(name).read() for name in ['alias', 'data.zip/x', 'unpacked/x']))"
    )
    Path("x").write_text("x")
    with zipfile.ZipFile("data.zip", "w") as archive, tarfile.open("data.tgz", "w:gz") as tar:
        archive.write("x")
        tar.add("x")
    shipped = ["-files", "src/helper.py,x#alias", "-file", "src/map.py", "-archives", "data.zip,data.tgz#unpacked"]
    assert job(b"", *shipped, "-mapper", "map.py") == [b"helped x x x\t\n"]
    assert not os.access("src/map.py", os.X_OK)
    assert sorted(os.listdir("out")) == ["_SUCCESS", "part-00000"]


def test_commands_get_no_shell():
    assert job(b"", "-mapper", "echo $HOME; * | `id` > x") == [b"$HOME; * | `id` > x\t\n"]
    assert split_command(r"""a  'b "c' "d'e"f\ g ''""") == ["a", 'b "c', "d'e", "f\\", "g"]


def test_counters_and_status(capsys):
    Path("map.sh").write_text(
        "while read n; do echo reporter:counter:Mine,seen,$n; echo chatter; done >&2\n"
        "echo reporter:counter:bad,1 >&2; printf 'reporter:status:all done' >&2; echo k"
    )
    job(b"2\n2\n-1\n4\n", "-mapper", "sh map.sh", mapred_map_tasks=2)
    said = capsys.readouterr().err
    assert "\tMine\n\t\tseen=7\n" in said
    assert "\t\tMap input records=4\n\t\tMap output records=2\n" in said
    assert "mapper 1: all done\n" in said
    assert "'counter:bad,1' is not" in said
    assert "chatter" not in said
    job(None, "-mapper", "sh map.sh", "-verbose")
    assert capsys.readouterr().err.count("chatter\n") == 4


def test_full_pipes_do_not_deadlock():
    flood = "sh -c 'yes log | head -c 3000000 >&2; yes | head -n 500000; cat'"
    [part] = job(b"a\t1\n" * 500_000, "-mapper", flood, "-combiner", flood, "-reducer", flood, "--memory", "4M")
    assert Counter(part.splitlines()) == {b"a\t1": 500_000, b"y\t": 1_500_000}


def test_a_record_of_16_mib():
    long = b"k\t" + b"v" * (16 << 20) + b"\n"
    assert job(b"z\t1\n" + long, "-mapper", "cat", "-reducer", "cat", "--memory", "1M") == [long + b"z\t1\n"]


@pytest.mark.parametrize("role", ["mapper", "combiner", "reducer"])
def test_a_failing_task_fails_the_job_and_leaves_earlier_output(role, capsys):
    earlier = job(b"a\n")
    failing = [f"-{role}", "sh -c 'cat; seq 100000 >&2; echo the cause >&2; exit 3'"]
    with pytest.raises(WorkerError, match=f"{role} 0 .* exit status 3"):
        job(b"b\n", *failing)
    said = capsys.readouterr().err
    assert said.endswith("100000\nthe cause\n") and len(said) < 1000
    assert parts() == earlier
    assert sorted(os.listdir()) == ["in", "out"]
    assert job(None, *failing, stream_non_zero_exit_is_failure="false") == [b"b\t\n"]


def test_a_failure_stops_the_tasks_before_it():
    mapper = "sh -c 'test $mapreduce_task_partition = 0 && sleep 600; kill -9 $$'"
    with pytest.raises(WorkerError, match=r"mapper 1 \(sh, reading in from byte 6\) failed with signal 9"):
        job(b"a\nb\nc\nd\n", "-mapper", mapper, "--threads", 2, mapred_map_tasks=2)


@pytest.mark.parametrize("size", [0, 2_000_000])
def test_an_input_that_shrinks_is_an_error(size):
    with pytest.raises(InputError, match="shrank"):
        job(b"a\n" * 2_000_000, "-mapper", f"sh -c 'cat; truncate -s {size} in'", "--threads", 1, mapred_map_tasks=2)


def test_a_task_may_leave_only_a_little_input_unread():
    assert job(b"a\n" * 60_000, "-mapper", "head -n 1") == [b"a\t\n"]
    with pytest.raises(WorkerError, match="before it had read its input"):
        job(b"a\n" * 600_000, "-mapper", "head -n 1")
    assert job(None, "-mapper", "head -n 1", "-D", "stream.minRecWrittenToEnableSkip_=0") == [b"a\t\n"]


@pytest.mark.parametrize(("memory", "threads"), RESOURCES[1::2])
def test_aggregate(memory, threads):
    lines = [b"UniqValueCount:many\t%d" % (n % 20_000) for n in range(50_000)]
    lines += [b"LongValueSum:sum\t%d" % n for n in range(50_000)]
    lines += [b"DoubleValueSum:real\t1e7", b"DoubleValueSum:real\t1", b"LongValueMin:low\t-2", b"LongValueMin:low\t-10"]
    lines += [b"StringValueMax:a:b\t9", b"StringValueMax:a:b\t10", b"ValueHistogram:h\tx\t3", b"ValueHistogram:h\ty"]
    assert job(
        b"\n".join(lines), "-mapper", "cat", "-reducer", "aggregate", "--memory", memory, "--threads", threads
    ) == [b"real\t1.0000001E7\nlow\t-10\nsum\t1249975000\na:b\t9\nmany\t20000\nh\t2\t1\t3\t3\t2.0\t1.0\n"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (b"Sum:a\t1", ["-reducer", "aggregate"], "'Sum:a' is not TYPE:id"),
        (b"LongValueSum:a\t1.5", ["-reducer", "aggregate"], "'LongValueSum:a' is not a number.*1.5"),
        (b"SEQ\x06...", [], "in is a SequenceFile"),
        (b"", ["-files", "absent"], "absent: no such file"),
        (b"text", ["-archives", "in"], "not a whole zip, jar or tar"),
    ],
)
def test_bad_input(text, options, message):
    with pytest.raises(InputError, match=message):
        job(text, *options)
    assert os.listdir() == ["in"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-libjars a.jar", "-libjars is not supported"),
        ("-inputreader StreamXmlRecord", "-inputreader is not supported"),
        ("-io typedbytes", "typedbytes"),
        ("-partitioner com.example.Mine", "com.example.Mine"),
        ("-inputformat org.apache.hadoop.mapred.lib.CombineTextInputFormat", "CombineTextInputFormat"),
        ("-outputformat SequenceFileOutputFormat", "SequenceFileOutputFormat"),
        ("-mapper com.example.Mapper", "Java classes are not supported"),
        ("-D textinputformat.record.delimiter=x", "textinputformat.record.delimiter is not supported"),
        ("-D mapred.output.value.groupfn.class=X", "groupfn.class is not supported"),
        ("-D mapred.reduce.tasks=many", "mapreduce.job.reduces must be a whole number"),
        ("-D stream.map.output.field.separator=", "cannot be empty"),
        ("-D novalue", "NAME=VALUE"),
        ("-fs hdfs://cluster", "-fs hdfs://cluster is not supported"),
        ("-input nosuch:///data", "Protocol not known: nosuch"),
        ("-maper cat", "'-maper' is not an option"),
        ("-mapper python map.py", "'map.py' belongs to no option"),
        ("-io text -io keyonlytext", "more than once"),
        ("-reducer", "needs a value"),
        ("-reducer no-such-program", "no-such-program is not in -files"),
        ("-files in,.#in", "the same name"),
        ("-mapper ./in", "not executable"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(JobError, match=message):
        job(b"text", *options.split())
    assert os.listdir() == ["in"]


def test_missing_input_and_existing_output_exit_as_in_hadoop(capsys):
    assert streaming.main(["-input", "in", "-output", "out"]) == 5
    assert capsys.readouterr().err == "mrcore: in: no such file or folder\n"
    earlier = job(b"a\n")
    assert streaming.main(["-input", "in", "-output", "out"]) == 5
    assert streaming.main(["-input", "out", "-output", "out", "--overwrite"]) == 5
    assert parts() == earlier
