"""A Streaming task's program: its folder, its environment, and what counts as its failure."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from mrcore._engine.budget import KIB
from mrcore._io.urls import local_path
from mrcore._piped.reports import Counters, TaskLog
from mrcore._piped.runner import ProgramTask
from mrcore._piped.shuffle import Steps
from mrcore._streaming.inputs import LineEnds
from mrcore._streaming.plan import StreamingPlan
from mrcore._streaming.properties import as_environment
from mrcore._workers.children import Command, Take, converse
from mrcore._workers.processes import describe_exit
from mrcore.errors import InputError, JobError, WorkerError

# This is the size of Hadoop's buffer. With less input than this, Hadoop never sees a program stop reading.
UNREAD_ALLOWANCE = 128 * KIB


class TaskFailed(WorkerError):
    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


class Programs:
    """Runs a job's programs. `scratch` holds the tasks' folders. What tasks write in `staging` joins the output."""

    def __init__(self, plan: StreamingPlan, counters: Counters, maps: int, staging: str, scratch: str) -> None:
        self._plan, self._counters, self._scratch = plan, counters, scratch
        self._cache = os.path.join(scratch, "shipped")
        self._shipped = self._ship()
        self._id = f"local{os.getpid()}_0001"
        job = {
            "mapreduce.input.fileinputformat.inputdir": ",".join(map(os.path.abspath, plan.inputs))[: 20 * KIB],
            "mapreduce.job.id": f"job_{self._id}",
            "mapreduce.job.local.dir": scratch,
            "mapreduce.job.maps": maps,
            "mapreduce.job.reduces": plan.reducers,
            "mapreduce.output.fileoutputformat.outputdir": f"file:{os.path.abspath(plan.output)}",
            "mapreduce.task.output.dir": staging,
        }
        self._environment = os.environ | as_environment({"mapreduce.job.name": "streamjob"} | plan.properties | job)
        self._programs = {role: self._find(role, words[0]) for role, words in plan.commands.items()}

    def _ship(self) -> list[str]:
        """Gathers the files and archives in one folder, and returns their names."""
        os.mkdir(self._cache)
        programs = {os.path.normpath(words[0]) for words in self._plan.commands.values()}
        files, archives = dict(map(named_file, self._plan.files)), dict(map(named_file, self._plan.archives))
        entries = set(map(named_file, self._plan.files + self._plan.archives))
        if len(entries) > len(files | archives) or files.keys() & archives.keys():
            raise JobError("two of the shipped files have the same name; rename one with PATH#NAME")
        for name, path in files.items():
            if name in programs:  # A program is copied, so that the user's own file keeps its mode.
                make_executable(shutil.copy(path, os.path.join(self._cache, name)))
            else:
                os.symlink(path, os.path.join(self._cache, name))
        for name, path in archives.items():
            unpack(path, os.path.join(self._cache, name))
        return [*files, *archives]

    def _find(self, role: str, program: str) -> str:
        """Returns the program's path, which is relative to the task's folder if it was shipped, and else absolute."""
        if not os.path.isabs(program) and os.path.isfile(os.path.join(self._cache, program)):
            return program
        search = (self._environment | self._plan.environment).get("PATH", os.defpath)
        if found := shutil.which(program, path=os.pathsep.join([".", search])):
            return os.path.abspath(found)
        if os.path.isfile(program):
            raise JobError(f"the {role} {program} is not executable; use chmod +x, or ship it with -files")
        raise JobError(f"the {role} {program} is not in -files, in this folder or on PATH")

    def run(self, role: str, task: ProgramTask, pieces: Iterator[bytes], take: Take) -> Steps:
        name = f"{role} {task.number}"
        described = f"{name} ({self._plan.commands[role][0]}{f', reading {task.split}' if task.split else ''})"
        log = TaskLog(name, self._counters, self._plan.reporter_prefix, self._plan.verbose)
        line_ends, program = LineEnds(), self._programs[role]
        with self._folder() as folder:
            program = os.path.normpath(os.path.join(folder, program))
            environment = self._environment | as_environment(self._properties(task)) | self._plan.environment
            command = Command([program, *self._plan.commands[role][1:]], folder, environment | {"PWD": folder})
            try:
                outcome = yield from converse(command, pieces, lambda piece: take(line_ends(piece)), log.feed)
            except OSError as error:
                if error.filename != program:
                    raise
                advice = "; check its #! line" if error.errno in (errno.ENOEXEC, errno.ENOENT) else ""
                raise JobError(f"{described} cannot be started: {error.strerror}{advice}") from None
        tail = log.finish()
        if outcome.status and self._plan.checks_status:
            raise TaskFailed(f"{described} failed with {describe_exit(outcome.status)}", tail)
        if outcome.stopped_reading and not self._plan.may_stop_reading:
            offered = outcome.offered
            while offered <= UNREAD_ALLOWANCE and (piece := next(pieces, b"")):
                offered += len(piece)
            if offered > UNREAD_ALLOWANCE:
                remedy = "allow that with -D stream.minRecWrittenToEnableSkip_=0"
                raise TaskFailed(f"{described} ended before it had read its input; {remedy}", tail)

    def _properties(self, task: ProgramTask) -> Mapping[str, object]:
        name = f"{self._id}_{'m' if task.split else 'r'}_{task.number:06}"
        properties = {
            "mapreduce.task.attempt.id": f"attempt_{name}_0",
            "mapreduce.task.id": f"task_{name}",
            "mapreduce.task.ismap": "true" if task.split else "false",
            "mapreduce.task.partition": task.number,
        }
        if task.split:
            properties["mapreduce.map.input.file"] = f"file:{os.path.abspath(task.split.path)}"
            properties["mapreduce.map.input.start"] = task.split.start
            properties["mapreduce.map.input.length"] = task.split.stop - task.split.start
        return properties

    @contextmanager
    def _folder(self) -> Iterator[str]:
        """Yields a new folder with links to the shipped files, or the current folder if there are none."""
        if not self._shipped:
            yield os.getcwd()
            return
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            for name in self._shipped:
                os.symlink(os.path.join(self._cache, name), os.path.join(folder, name))
            yield folder


def named_file(entry: str) -> tuple[str, str]:
    """Returns the name and the absolute path in PATH or PATH#NAME."""
    path, _, name = (entry, "", "") if os.path.exists(entry) else local_path(entry).partition("#")
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file to ship")
    if "/" in name or name in (".", ".."):
        raise JobError(f"{entry}: the name after # must be that of a file, with no folder")
    return name or os.path.basename(os.path.abspath(path)), os.path.abspath(path)


def unpack(archive: str, folder: str) -> None:
    import tarfile
    import zipfile

    try:
        if archive.lower().endswith((".zip", ".jar")):
            with zipfile.ZipFile(archive) as members:
                for member in members.infolist():
                    path = members.extract(member, folder)
                    if member.external_attr >> 16 & stat.S_IXUSR:
                        make_executable(path)
        else:
            with tarfile.open(archive) as tar:
                tar.extractall(folder, filter="tar")
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise InputError(f"{archive} is not a whole zip, jar or tar archive: {str(error).splitlines()[0]}") from None


def make_executable(path: str) -> None:
    os.chmod(path, os.stat(path).st_mode | stat.S_IXUSR)
