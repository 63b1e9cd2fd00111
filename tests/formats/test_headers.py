"""Every line of a delimited file is accounted for, and a wrong guess at its header or delimiter ends in a message."""

import csv
import io
import random
import warnings

import pandas as pd
import pytest

from mrcore import Csv, InputError, Job, Lines, Tsv, count, jobs

LINE_COUNTERS = ["rows_read", "empty_rows", "title_lines", "header_lines", "comment_lines"]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def read(tmp_path):
    """Takes ` / ` for a line end."""

    def read(text, job=None, **options):
        (tmp_path / "t.csv").write_text(text.replace(" / ", "\n") + "\n")
        job = job if isinstance(job, Job) else Job(input=job or Csv())
        rows = job.rows(tmp_path / "t.csv", **options)
        read.result = rows.result
        return [",".join(map(str, row)) for row in rows]

    return read


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (",name / 0,Bo / 1,Al / 2,Cy", "0,Bo 1,Al 2,Cy"),
        (",v / a,NA / b,x / c,1", "a,NA b,x c,1"),
        (",,v / a,b,1 / a,c,2", "a,b,1 a,c,2"),
        ("name, / Bo,1 / Al,2", "Bo,1 Al,2"),
        ("name,city,,, / a,x,,, / b,y,p,q,r / c,z,,,", "a,x,,, b,y,p,q,r c,z,,,"),
        ("name,city / Bo,Oslo, / Al,Lima, / Cy,Oslo,", "Bo,Oslo Al,Lima Cy,Oslo"),
        ("name,city / Bo,Oslo,", "Bo,Oslo"),
        ("name / Bo, / Al,", "Bo Al"),
        ("name,city, / Bo,Oslo / Al,Lima", "Bo,Oslo Al,Lima"),
        ("name / zed / p;q", "zed p;q"),
        ("name / p|q / zed", "p|q zed"),
        ("name / zed / p,q", "zed p,q"),
        ("# made by a tool, v2 / shop,qty / b,1", "b,1"),
        ("# made by a tool, v2 / name,city / Bo,Oslo", "Bo,Oslo"),
        ('#v2,"beta / shop,qty / b,1 / c,"2"', "b,1 c,2"),
        ("# x,y / 1,2 / 3,4", "1,2 3,4"),
        ("#,name / a,x / b,1", "a,x b,1"),
        ("#id,colour / #1,red / #2,blue", "#1,red #2,blue"),
        ("##a=1 / ##b=<c,d> / #CHROM\tPOS / X\t7", "X,7"),
        ("Sales / shop,qty / b,1", "b,1"),
        ("Sales, by shop / shop,qty / b,1", "b,1"),
        ("Sales,, / shop,city,qty / b,Oslo,1", "b,Oslo,1"),
        ("Sales /  / name;city / Bo;Oslo", "Bo,Oslo"),
        ("Printed,2020-01-01 / shop,city,qty / b,Oslo,1 / c,Rome,2", "b,Oslo,1 c,Rome,2"),
        ("sep=; / a,b;c / 1,2;x", "1,2,x"),
        ('"SEP=:" / a:b / 1:2', "1,2"),
        ("sep=, / name / p;q / r;s", "p;q r;s"),
        ("name,tags / a,x;y / b,z;w", "a,x;y b,z;w"),
        ("name;price, EUR / a;1,5", "a,1,5"),
    ],
)
def test_all_rows_are_read(text, rows, read):
    assert read(text) == rows.split()
    assert sum(map(read.result.counters.get, LINE_COUNTERS)) == text.count(" / ") + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k,v / " + "a,1 / " * 9 + "a,1,x / " * 200, "line 11: 3 fields where 2 are expected"),
        ("k,v / " + "a,b / " * 9 + "a,b,c / " * 200, "line 11: 3 fields where 2 are expected"),
        ("k,v / " + "a,1 / " * 9 + " / " + "a,1,x / " * 200, "line 12: 3 fields where 2 are expected"),
        ("k,v / a,b,c / d,e,f", "line 2: 3 fields where 2 are expected"),
        ("name / p;q / r;s", "line 2: this line may be a header under titles.*--delimiter"),
        ("Name / Zed / p;q / r;s", "line 3: this line may be a header under titles.*--delimiter"),
        ("shop,qty / a,2 / # 1 row", "line 3: 1 field where 2 are expected; --comment '#'"),
        ("id,name,note / 1,Al,hi / 2,Bo", "line 3: 2 fields where 3 are expected; --ragged"),
        ("id,name / 1,Al / 2,Bo / 3,Cy,", "line 4: 3 fields where 2 are expected; --ragged"),
        ("id,name / 1,Al, / 2,Bo, / 3,Cy,Jr", "line 2: 3 fields where 2 are expected; --ragged"),
        ("id,name / " + "1,Al, / " * 200 + "3,Cy,Jr", "line 202: 3 fields where 2"),
        ('id,name / 1,"Al" Bo', "line 2: field 2 has text after its closing quote.*--quote none"),
        ('"id"x / 1', "line 1: the header has text after a closing quote.*--quote none"),
        ('id,name / 1,"Al', "line 2: an unclosed quote.*--quote none"),
        ("a,b;c,d / x,y;z,w", "line 1: both ';' and ',' split the rows evenly.*--delimiter"),
    ],
)
def test_what_cannot_be_read_names_its_way_in(text, message, read):
    with pytest.raises(InputError, match=f"t.csv, {message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "rows", "message"),
    [
        ("Staff / name;city / Bo;Oslo", "Bo,Oslo", "line 1: this line is taken for a title, and line 2 for the header"),
        ("#tool,v2 / name,city / Bo,Oslo", "name,city Bo,Oslo", "line 1: .*--comment '#'"),
        ("a,1 / b,2", "b,2", "line 1: .*looks like a record.*header=False"),
        ("k,v / a,1 / k,v,w / b,2,3 / c,4,5 / d,6,7", "b,2,3 c,4,5 d,6,7", "line 1: 2 lines of several fields"),
        ("shop,qty / a,1 / shop,qty / z,2", "a,1 z,2", "line 3: this line repeats the header, and is passed over"),
        ("shop,qty / a,1 / \ufeffshop,qty\r / z,2", "a,1 z,2", "line 3: this line repeats the header"),
        ("word / a / word", "a word", "line 3: this line repeats the header, and is read as a record"),
        ("shop,qty / a,1 / Total,1 / ", "a,1 Total,1", "line 3: this line looks like a total"),
        ("a,b,c / x,y,1 / ,,1", "x,y,1 ,,1", "line 3: this line looks like a total"),
        ("a,b;c / x,y;z", "x,y,z", "line 1: both ';' and ',' split the rows evenly"),
    ],
)
def test_a_guess_that_may_be_wrong_is_a_warning(text, rows, message, read):
    with pytest.warns(UserWarning, match=f"t.csv, {message}") as caught:
        assert read(text) == rows.split()
    assert [str(warning.message) for warning in caught] == read.result.warnings
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("shop,qty / a,2 / # 1 row", {"comment": "#"}, "a,2"),
        ('% one / shop,qty / %,"x / a,2 / %,y / b,"3"', {"comment": "%"}, "a,2 b,3"),
        ("id,name,note / 1,Al,hi / 2,Bo / 3 / 4,Cy,x,,", {"ragged": True}, "1,Al,hi 2,Bo, 3,, 4,Cy,x"),
        ("id,name,note / x,y / 1,2 / 3,4", {"ragged": True}, "x,y, 1,2, 3,4,"),
        ('id,name / 1,"Al / 2,Bo"', {"quote": None}, '1,"Al 2,Bo"'),
        ("id,name / 1,'Al,Bo'", {"quote": "'"}, "1,Al,Bo"),
        ("id,name / 1 ,\tAl", {"trim": True}, "1,Al"),
        ("name / p;q / r;s", {"delimiter": ","}, "p;q r;s"),
    ],
)
def test_options_are_taken_by_the_format_and_by_the_run(text, options, rows, read):
    assert read(text, Csv(**options)) == read(text, **options) == rows.split()
    assert sum(map(read.result.counters.get, LINE_COUNTERS)) == text.count(" / ") + 1


def test_files_with_no_header(read):
    assert read("sep=; / 1;a", Csv(header=False)) == ["1,a"]
    assert read("1|a| / 2|b|", Csv(header=False, columns=["n", "x"])) == ["1,a", "2,b"]
    assert read("1,a / 2,b,x", Csv(header=False, ragged=True)) == ["1,a,", "2,b,x"]
    assert read("sep=; / #1", Tsv()) == ["sep=;", "#1"]
    assert read("#x / a,b", Lines(), comment="#") == ["a,b"]
    with pytest.warns(UserWarning, match="line 1: this line names the columns, but is a record"):
        assert read("x,n / a,1", Csv(header=False, columns=["n", "x"])) == ["x,n", "a,1"]


def test_names_find_the_header(read):
    by_shop = Job(group_by="shop", reduce=count())
    assert read("# made by a tool, v2 / shop,qty / b,1", by_shop) == ["b,1"]
    assert read("# shop, qty / shop,qty / b,1", by_shop) == ["b,1"]
    assert read("Shop / shop,city / b,Oslo", by_shop) == ["b,1"]
    assert read("shop / zed / p;q", by_shop) == ["p;q,1", "zed,1"]
    assert read("shop / b, / b,", by_shop) == ["b,2"]
    with pytest.raises(InputError, match="line 1: no column named shop; the columns are name, kind"):
        read("name,kind / b,store", by_shop)


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("quoted", [False, True])
def test_odd_lines_are_noticed_deep_in_a_file(suffix, quoted, kernel, resources, tmp_path):
    good = ('"a",1,x\n' if quoted else "a,1,x\n") * 30_000
    text = f'k,n,t\n{good}k,n,t\n{good}# "note\n{good}b,2,"Open\nc,3,7"\n{good}Total,120002,\n'
    with pd.io.common.get_handle(tmp_path / f"t{suffix}", "w", compression="infer") as opened:
        opened.handle.write(text)
    with pytest.warns(UserWarning) as caught:
        rows = Job(group_by="k", reduce=count()).rows(tmp_path / f"t{suffix}", comment="#", **resources)
    assert list(rows) == [("Total", 1), ("a", 120_000), ("b", 1)]
    lines = sorted(int(str(warning.message).split("line ")[1].split(":")[0]) for warning in caught)
    assert lines == [30_002, 90_004, 120_006]
    assert [rows.result.counters[name] for name in LINE_COUNTERS] == [120_002, 0, 0, 2, 1]


def test_an_address_of_two_lines_is_no_stray_quote(read):
    assert len(read('id,address / 1,"12 Main St / Springfield, IL"')) == 1


def test_a_total_under_the_donations_is_named(read):
    text = "donation_id,donor_city,donor_state,donor_is_teacher,total / a,Oslo,NO,f,12 / Total,,,,12"
    with pytest.warns(UserWarning, match="line 3: this line looks like a total"):
        read(text, jobs.donations())


def test_a_later_file_with_more_columns_is_a_warning(tmp_path):
    (tmp_path / "1.csv").write_text("k,v\na,1\n")
    (tmp_path / "2.csv").write_text("V,k,extra\n1,z,x\n")
    with pytest.warns(UserWarning, match=r"2\.csv: extra will be left out"):
        assert list(Job(order_by="k").rows(tmp_path)) == [("a", "1"), ("z", "1")]
    assert list(Job(order_by="k", values="v").rows(tmp_path)) == [("1",), ("1",)]


def test_stats_show_what_stood_above_the_header(cli, tmp_path):
    (tmp_path / "t.csv").write_text("Gifts\n\n# by hand\ndonor_city,donor_is_teacher,total\nOslo,f,1\n")
    assert b"title lines 3 header lines 1" in b" ".join(cli("run", "donations", "t.csv", "--stats").stderr.split())


def by_csv(names, rows, chance):
    csv.writer(text := io.StringIO(), delimiter=(mark := chance.choice(",;\t|"))).writerows([names, *rows])
    return text.getvalue(), rows, mark


def by_pandas(names, rows, chance):
    frame = pd.DataFrame(rows, columns=names, index=chance.choice([None, [f"r{n}" for n in range(len(rows))]]))
    return frame.to_csv(), [[str(label), *row] for label, row in zip(frame.index, rows, strict=True)], ","


def by_r(names, rows, chance):
    """As write.csv and write.csv2 do: text in quotes, NA for what is missing, and the row numbers first."""
    mark, rows = chance.choice(",;"), [[str(n), *(value or "NA" for value in row)] for n, row in enumerate(rows, 1)]

    def spelled(place, value):
        is_bare = place and (value == "NA" or value.replace(".", "").isdigit())
        return value if is_bare else '"' + value.replace('"', '""') + '"'

    lines = [mark.join(map(spelled, range(len(row)), row)) + "\n" for row in [["", *names], *rows]]
    return "".join(lines), rows, mark


def by_excel(names, rows, chance):
    """Every line is as wide as the widest that was ever used."""
    spare = [""] * chance.choice([0, 0, 1, 3])
    return by_csv([*names, *spare], [[*row, *spare] for row in rows], chance)


def random_table(chance):
    names = chance.sample(["name", "City", "qty", "unit price", "id", "note"], chance.choice([1, 2, 2, 3, 5]))
    texts = ["Bo", "Al", "Oslo", "New York", "p;q", "a,b", "x|y", 'say "hi"', "#7", "NA", ""]
    kinds = [chance.choice([texts, texts[:4], ["1", "20", "3.5", ""], ["2020-01-31"]]) for _ in names]
    rows = [[chance.choice(kind) for kind in kinds] for _ in range(chance.choice([1, 2, 3, 8, 150]))]
    if chance.random() < 0.3:
        rows[0] = [chance.choice(["", "n/a", "kg", "Total", "0"]) for _ in names]
    return names, [row for row in rows if any(row)] or [["x"] * len(names)]


@pytest.mark.parametrize("write", [by_csv, by_pandas, by_r, by_excel])
@pytest.mark.parametrize("knows_names", [False, True])
def test_a_table_gives_all_its_records_or_a_message(write, knows_names, tmp_path):
    quiet = 0
    for seed in range(300):
        chance = random.Random(seed)
        names, rows = random_table(chance)
        text, expected, mark = write(names, rows, chance)
        padding = mark * (len(expected[0]) - 1) if write is by_excel else ""
        titles = [
            f"Sales report{padding}",
            "# made by a tool, v2",
            "## v=1",
            padding,
            "Printed on 1 May, by the office",
        ]
        # A file of one column has no way to tell a title from its header.
        top = chance.sample(titles, chance.choice([0, 0, 1, 2])) if len(names) > 1 or write in (by_pandas, by_r) else []
        top = [f"sep={mark}"] * (write is by_excel and chance.random() < 0.3) + top
        bottom = chance.choice([[], [], ["# the end"], [""] * (len(expected[0]) > 1)])
        text = "".join(f"{line}\r\n" for line in top) + text + "".join(f"{line}\r\n" for line in bottom)
        (tmp_path / "t.csv").write_text("\ufeff" * (write is by_excel) + text, newline="")
        comment = "#" if bottom == ["# the end"] and not any(row[0].startswith("#") for row in expected) else None
        job = Job(input=Csv(types=dict.fromkeys(names, str) if knows_names else None, comment=comment))
        try:
            with warnings.catch_warnings(action="ignore"):
                found = job.rows(tmp_path / "t.csv", threads=1)
        except InputError as error:
            assert "t.csv, line" in str(error)
            continue
        records = [list(row) for row in found]
        if len(expected[0]) == 1 and bottom and not comment:
            expected = [*expected, bottom]
        assert records == expected, (seed, text[:300], found.result.warnings)
        assert sum(map(found.result.counters.get, LINE_COUNTERS)) == len(text.splitlines()), seed
        quiet += not found.result.warnings
    assert quiet > 180
