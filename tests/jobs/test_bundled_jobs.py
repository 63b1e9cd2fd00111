"""Each bundled job against its plain Python version."""

import io
from functools import cache
from pathlib import Path

import plain_jobs as plain
import pytest

from mrcore import jobs


@cache
def case(name):
    """The job, its input and its output."""
    if name == "order-by-sum":
        rows = plain.donation_rows(12_000)
        return (
            jobs.order_by_sum(),
            plain.as_output(plain.sum_by_city(rows)[::-1]),
            plain.as_output(plain.donations(rows)),
        )
    if name == "chat-peaks":
        rows = plain.chat_rows(20_000)
        text = "".join("; ".join(row) + "\n" for row in rows)
        return jobs.chat_peaks(top=2), text.encode(), plain.as_output(plain.chat_peaks(rows, 2))
    rows = plain.ledger_rows(20_000) if name == "running-total" else plain.donation_rows(12_000)
    function = name.replace("-", "_")
    return getattr(jobs, function)(), plain.as_csv(rows).encode(), plain.as_output(getattr(plain, function)(rows))


@pytest.fixture(params=[name.replace("_", "-") for name in jobs.__all__])
def bundled(request, tmp_path):
    job, data, expected = case(request.param)
    (tmp_path / "input").write_bytes(data)
    return job, tmp_path / "input", expected


def output_of(job, path, **options):
    job.run(path, output := io.BytesIO(), **options)
    return output.getvalue()


def test_same_bytes_at_any_budget_and_thread_count(bundled, resources):
    job, path, expected = bundled
    assert output_of(job, path, **resources) == expected


def test_same_bytes_on_every_kernel(bundled, kernel):
    job, path, expected = bundled
    assert output_of(job, path) == expected


def test_total_order_parts_are_balanced_and_the_same_at_any_budget(bundled, tmp_path):
    job, path, expected = bundled
    runs = [
        job.run(path, tmp_path / memory, reducers=5, total_order=True, memory=memory, threads=threads)
        for memory, threads in [("1G", 1), ("100K", 3)]
    ]
    parts, again = ([Path(part).read_bytes() for part in run.paths] for run in runs)
    assert b"".join(parts) == expected
    assert parts == again
    assert max(runs[0].partition_rows) < 1.3 * min(runs[0].partition_rows)


def test_hashed_parts_hold_every_row(bundled, tmp_path):
    job, path, expected = bundled
    parts = [Path(part).read_bytes() for part in job.run(path, tmp_path / "out", reducers=300, memory="1M").paths]
    assert sorted(b"".join(parts).split(b"\n")) == sorted(expected.split(b"\n"))


def run_on(text, job, tmp_path):
    (tmp_path / "input").write_text(text)
    return output_of(job, tmp_path / "input").decode()


def test_money_is_exact_to_the_cent(tmp_path):
    text = "donor_city,donor_is_teacher,total\n" + "a,f,171921696.01\n" + "a,f,0.01\n" * 3
    assert run_on(text, jobs.donations(), tmp_path) == "171921696.04\tA\n"


def test_hadoops_sums_are_ranked_and_kept_as_written(tmp_path):
    text = "B\t9.5\n\t1.71921696E8\nA\t9.50\nC\t100.0\n"
    assert run_on(text, jobs.order_by_sum(), tmp_path) == "1.71921696E8\t\n100.0\tC\n9.50\tA\n9.5\tB\n"


def test_readings_compare_as_numbers(tmp_path):
    text = "2017-01-01 10:00:00; 10; 9\n2017-01-01 11:00:00; 10; 100\n2017-01-01 11:00:00; 9; 1\n"
    assert run_on(text, jobs.chat_peaks(), tmp_path) == "9\t2017-01-01\t1\n10\t2017-01-01\t100\n"


def test_running_total_of_dotted_dates(tmp_path):
    text = "date,a,b,value\n01.01.2017,A,B,5\n02.02.2017,A,B,10\n02.02.2017,A,C,2\n03.03.2017,A,C,1\n"
    expected = "2017-01-01\tA\tB\t5\n2017-02-02\tA\tB\t15\n2017-02-02\tA\tC\t2\n2017-03-03\tA\tC\t3\n"
    assert run_on(text, jobs.running_total(), tmp_path) == expected


def test_running_total_with_no_key(tmp_path):
    text = "day,amount\n2017-01-02,1.5\n2017-01-01,2\n2017-01-02,1\n"
    assert run_on(text, jobs.running_total(), tmp_path) == "2017-01-01\t2\n2017-01-02\t4.5\n"


def test_the_export_has_backslash_escapes_and_other_files_do_not(tmp_path):
    export = '_donationid, donor_city, is_teacher_acct, donation_total\n"1","a\\, \\"b\\"","f","2"\n'
    assert run_on(export, jobs.sum_by_city(), tmp_path) == 'A, "B"\t2.00\n'
    other = 'donation_id,donor_city,donor_is_teacher,total\n1,"a\\",f,2\n'
    assert run_on(other, jobs.sum_by_city(), tmp_path) == "A\\\\\t2.00\n"


def test_the_real_export(shared, cli):
    folder = shared / "donorschoose"
    run = cli("run", "donations", folder / "donations_sample.csv")
    assert run.stdout == (folder / "donations_sample.expected.tsv").read_bytes()
