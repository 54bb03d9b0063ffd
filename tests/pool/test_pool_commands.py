"""submit, status, logs, cancel, wait and metrics, one at a time."""

import json
import os
import pty
import signal
import stat

from pools import until

CONFIG = """
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: small}, spec: {capability: {cpu: 1}}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: shut}, status: {state: Closed}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 90}
"""

JOB = """
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train}
spec:
  priorityClassName: urgent
  tasks:
    - name: chief
      replicas: 1
      template:
        spec:
          containers:
            - name: main
              image: busybox
              command: [sh, -c]
              args: ["echo $WORD $FANFOLD_RANK ${PWD##*/}"]
              env: [{name: WORD, value: own}]
              workingDir: inner
    - name: worker
      replicas: 2
      template:
        spec:
          containers:
            - {name: main, command: [sh, -c, "echo $WORD $FANFOLD_RANK"], resources: {requests: {cpu: 500m}}}
"""


def serve_configured(pool, *flags):
    (pool.folder / "config.yaml").write_text(CONFIG)
    pool.serve("--config", "config.yaml", *flags)


def test_a_command_gets_its_words_variables_folder_and_umask_unchanged(pool):
    pool.serve()
    words = [b"", b"[a,b]", b"--", b"--help", b"$HOME *", b"{}", b"%%", b"'q'", b"status", b"\xff\n"]
    script = 'printf "%s|" "$@" "$ODD"; umask; pwd'
    job = pool.submit("--", "sh", "-c", script, "sh", *words, variables={"ODD": os.fsdecode(b"a=\xfe")}, umask=0o027)
    pool.wait(job)
    expected = b"|".join([*words, b"a=\xfe", b"0027\n"]) + bytes(pool.folder.resolve()) + b"\n"
    assert pool.run("logs", job, text=False).stdout == expected


def test_flags_name_the_pool_and_a_mistyped_command_gets_a_hint(pool, fanfold):
    pool.serve()
    job = fanfold("pool", "submit", "--state", pool.state, "--", "echo", "[a,b]", "run").stdout
    assert job == "1\n"
    assert fanfold("pool", "logs", "-f", 1, "--socket", pool.socket).stdout == "[a,b] run\n"
    assert "did you mean `status`?" in fanfold("pool", "statsu", status=2).stderr


def test_ranks_are_told_who_they_are(pool):
    pool.serve("--cpus", 3, "--gpus", 3)
    job = pool.submit("--ranks", 3, "--gpus", 1, "--", "env", variables={"FANFOLD_POOL_LATE": "1"})
    pool.wait(job)
    logs = [pool.run("logs", job, "--rank", rank).stdout for rank in range(3)]
    ranks = [dict(line.split("=", 1) for line in log.splitlines() if "=" in line) for log in logs]
    assert [rank["FANFOLD_RANK"] for rank in ranks] == ["0", "1", "2"]
    assert len({rank["CUDA_VISIBLE_DEVICES"] for rank in ranks}) == 3
    assert len({(rank["FANFOLD_ROOT"], rank["FANFOLD_SECRET"]) for rank in ranks}) == 1
    names = ("FANFOLD_RANKS", "FANFOLD_MIN_RANKS", "FANFOLD_POOL_JOB", "FANFOLD_POOL_ATTEMPT", "FANFOLD_POOL_LATE")
    assert [ranks[2].get(name) for name in names] == ["3", "3", "1", "1", None]


def test_wait_exits_as_the_job_did(pool):
    pool.serve("--cpus", 4)
    assert "job 1 failed: rank 0 exited with status 7" in pool.wait(pool.submit("--", "sh", "-c", "exit 7"), status=7)
    assert "signal 9" in pool.wait(pool.submit("--", "sh", "-c", "kill -9 $$"), status=137)
    assert "no-such-program" in pool.wait(pool.submit("--", "no-such-program"), status=127)
    assert not pool.wait(pool.submit("--", "true"))
    pool.wait(4, 1, 2, status=7)
    pool.wait(4, "--timeout", 0)

    held = pool.hold("held")
    assert "gave up" in pool.wait(held, "--timeout", 0.01, status=124)
    assert "no job 99" in pool.wait(held, 99, status=2)
    pool.run("cancel", held)
    assert "was cancelled" in pool.wait(held, status=1)
    assert "has already succeeded" in pool.run("cancel", 4).stderr


def test_a_cancelled_job_that_waited_never_starts(pool):
    pool.serve("--cpus", 1)
    first, second, third = (pool.hold(name) for name in ("first", "second", "third"))
    pool.run("cancel", 99, second, status=2)
    pool.release("first")
    pool.release("third")
    pool.wait(first, third)
    assert pool.job(second)["state"] == "cancelled"
    assert not pool.ledger("start", "second")


def test_bad_submissions_are_refused_with_the_reason(pool):
    serve_configured(pool, "--cpus", 2, "--memory", "1GiB", "--gpus", 0)
    for flags, reason in [
        ("--cpus 3", "could never start"),
        ("--ranks 3", "could never start"),
        ("--memory 2GiB", "could never start"),
        ("--gpus 1", "could never start"),
        ("--resource licence=1", "could never start"),
        ("--on disk=ssd", "could never start"),
        ("--queue small --cpus 2", "could never start"),
        ("--queue smal", "no queue `smal`; did you mean `small`?"),
        ("--queue shut", "the queue `shut` is closed"),
        ("--priority urgnet", "did you mean `urgent`?"),
        ("--priority 99999999999", "a priority must be from"),
        ("--ranks 2 --min-ranks 3", "--min-ranks is 3, but --ranks is only 2"),
        ("--ranks 0", "--ranks"),
        ("--cpus many", "--cpus"),
        ("--cpus=-1", "--cpus"),
        ("--grace nan", "--grace"),
        ("job.yaml", "either a YAML file or a command"),
    ]:
        assert reason in pool.run("submit", *flags.split(), "--", "true", status=2).stderr, flags
    assert "after `--`" in pool.run("submit", "sleep", 5, status=2).stderr
    assert "the command is empty" in pool.run("submit", "--", "", status=2).stderr
    assert pool.status()["jobs"] == []
    pool.wait(pool.submit("--ranks", 3, "--min-ranks", 2, "--", "true"))


def test_a_volcano_job_runs_and_its_ignored_fields_are_named(pool):
    serve_configured(pool, "--cpus", 1)
    (pool.folder / "inner").mkdir()
    (pool.folder / "job.yaml").write_text(JOB)
    done = pool.run("submit", "job.yaml", variables={"WORD": "inherited"})
    assert "job.yaml:14:" in done.stderr
    assert "image" in done.stderr
    pool.wait(done.stdout.strip())
    assert pool.run("logs", 1).stdout == "[0] own 0 inner\n[1] inherited 1\n[2] inherited 2\n"
    job = pool.job(1)
    assert (job["name"], job["priority"]) == ("train", 90)
    assert [task["role"] for task in job["tasks"]] == ["chief", "worker", "worker"]

    assert "no flag may" in pool.run("submit", "--ranks", 2, "job.yaml", status=2).stderr
    (pool.folder / "two.yaml").write_text(JOB + "---" + JOB.replace("train", "huge").replace("500m", "9"))
    assert "`huge` could never start" in pool.run("submit", "two.yaml", status=2).stderr
    assert len(pool.status()["jobs"]) == 1


def test_logs_follow_each_rank_by_whole_lines(pool):
    pool.serve("--cpus", 2)
    os.mkfifo(pool.folder / "go.0")
    os.mkfifo(pool.folder / "go.1")
    script = "printf 'one\\ntw'; read x <go.$FANFOLD_RANK; echo o >&2; seq 100000; printf last"
    job = pool.submit("--ranks", 2, "--", "sh", "-c", script)
    follower = pool.spawn("logs", "-f", job)
    assert sorted(follower.stdout.readline() for _ in range(2)) == ["[0] one\n", "[1] one\n"]
    for rank in range(2):
        (pool.folder / f"go.{rank}").write_text("\n")
    lines = follower.stdout.read().splitlines()
    assert follower.wait() == 0
    rest = ["two", *map(str, range(1, 100001)), "last"]
    for rank in range(2):
        assert [line[4:] for line in lines if line.startswith(f"[{rank}] ")] == rest
    assert pool.run("logs", job, "--rank", 1).stdout == "\n".join(["one", *rest])
    assert "only the ranks from 0 to 1" in pool.run("logs", job, "--rank", 2, status=2).stderr


def test_users_text_stays_text(pool):
    odd = b'a\x1b\x80[2J"\\\n\xc2\x9bz'
    pool.serve("--resource", odd + b"=2")
    job = pool.submit("--name", odd, "--", "printf", "%s", odd)
    pool.wait(job)
    for words in (["status"], ["status", job], ["status", "--json"], ["metrics"]):
        assert not set(pool.run(*words).stdout) & {"\x1b", "\x9b"}
    node = pool.status()["nodes"][0]["name"]
    assert pool.metric("fanfold_pool_node_capacity", node=node, resource='a\\x1b\\x80[2J"\\\\x0a\\u009bz') == 2

    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as stream:
        pool.run("logs", job, stdout=stream)
        assert terminal.readline() + terminal.readline() == b'a\\x1b\\x80[2J"\\\r\n\\u009bz\r\n'


def test_names_and_commands_reach_no_sql_shell_or_path(pool):
    odd = "../x'); DROP TABLE jobs; -- $(echo) `echo` *"
    pool.serve()
    job = pool.submit("--name", odd, "--", "printenv", odd, variables={odd: odd})
    pool.wait(job)
    pool.restart()
    assert pool.status()["jobs"][0]["name"] == odd
    assert pool.run("logs", job).stdout == odd + "\n"
    assert [str(log.relative_to(pool.state)) for log in pool.folder.rglob("*.log")] == [f"logs/{job}/0.log"]


def test_secrets_are_not_shown_and_the_state_is_private(pool):
    pool.serve(umask=0)
    job = pool.submit(*pool.gated("job"), variables={"PASSWORD": "hunter2-hunter2"})
    pool.await_starts("job", 1)
    for words in (["status"], ["status", job], ["status", "--json"], ["metrics"]):
        assert "hunter2" not in pool.run(*words).stdout
    for path in [pool.state, *pool.state.rglob("*")]:
        assert path == pool.socket or stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    pool.release("job")
    pool.wait(job)
    assert pool.kill(signal.SIGTERM) == 0
    assert not [path for path in pool.state.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_a_long_history_is_shown_only_on_request_and_costs_no_cycles(pool):
    pool.serve("--cpus", 1)
    pool.hold("first")
    one = JOB.replace("priorityClassName: urgent", "")
    (pool.folder / "jobs.yaml").write_text("---".join(one.replace("train", f"job{number}") for number in range(210)))
    jobs = pool.run("submit", "-q", "jobs.yaml").stdout.split()
    pool.run("cancel", *reversed(jobs))
    cycles = pool.metric("fanfold_pool_cycles_total")
    assert [job["id"] for job in pool.status()["jobs"]] == list(range(1, 22))
    assert "--all shows 190 earlier jobs too" in pool.run("status").stdout
    assert [job["id"] for job in pool.status("--all")["jobs"]] == list(range(1, 212))
    assert pool.metric("fanfold_pool_jobs_finished_total", state="cancelled") == 210
    assert pool.metric("fanfold_pool_cycles_total") == cycles


def test_decisions_are_traced(pool, fanfold):
    pool.serve("--cpus", 1, "--trace", "traces")
    low = pool.hold("low")
    pool.await_starts("low", 1)
    high = pool.submit("--priority", 1, "--", "true")
    until(lambda: pool.job(low)["attempt"] == 2)
    pool.release("low")
    pool.wait(low, high)
    pool.kill(signal.SIGTERM)
    report = json.dumps(json.loads(fanfold("trace", "traces", "--json").stdout))
    for name in ("cycle", "store", "submit", "start task", "evict task", "promise task", "finish"):
        assert f'"{name}"' in report
