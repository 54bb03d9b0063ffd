-- A pool's state in format 1. Job 1 has failed. Job 2 has preempted job 3, and is stored as running.
PRAGMA application_id = 1717989484;
PRAGMA user_version = 1;
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY, token TEXT, uid INTEGER, gid INTEGER, umask INTEGER, name TEXT, queue TEXT, priority INTEGER,
  preempts INTEGER, critical INTEGER, min_ranks INTEGER, retries INTEGER, submitted REAL, gids BLOB,
  state TEXT, admitted INTEGER, attempt INTEGER, losses INTEGER, secret TEXT, root TEXT, exit_status INTEGER,
  message TEXT, started REAL, finished REAL, finish_order INTEGER DEFAULT 0);
CREATE INDEX jobs_by_token ON jobs (token);
CREATE INDEX jobs_by_finish ON jobs (finish_order);
CREATE TABLE environments (job INTEGER PRIMARY KEY, variables BLOB);
CREATE TABLE roles (
  job INTEGER, number INTEGER, name TEXT, replicas INTEGER, min_ranks INTEGER, priority INTEGER, preemptable INTEGER,
  folder TEXT, grace REAL, request BLOB, node_selector BLOB, command BLOB, variables BLOB, PRIMARY KEY (job, number));
CREATE TABLE tasks (
  job INTEGER, rank INTEGER, state TEXT, role INTEGER, node TEXT, launch INTEGER, late INTEGER, losses INTEGER,
  exit_status INTEGER, cpus BLOB, gpus BLOB, PRIMARY KEY (job, rank)) WITHOUT ROWID;
CREATE TABLE preemptions (time REAL, victim INTEGER, for_job INTEGER, action TEXT, whole INTEGER, ranks BLOB);
CREATE INDEX preemptions_by_victim ON preemptions (victim);
CREATE INDEX preemptions_by_winner ON preemptions (for_job);
CREATE TABLE counts (jobs INTEGER, launches INTEGER, finished INTEGER);

INSERT INTO counts VALUES (3, 4, 1);
INSERT INTO jobs VALUES
  (1, 'a', 0, 0, 18, 'sh', 'default', 0, 1, 0, 1, 3, 1.7e9, X'', 'failed', 1, 1, 0, '', '127.0.0.1', 7,
   'rank 0 exited with status 7', 1.7e9, 1.7e9, 1),
  (2, 'b', 0, 0, 18, 'printenv', 'default', 9, 1, 0, 2, 3, 1.7e9, X'', 'running', 1, 1, 0, 'secret', '127.0.0.1', NULL,
   '', 1.7e9, NULL, 0),
  (3, 'c', 0, 0, 18, 'printenv', 'default', 0, 1, 0, 1, 3, 1.7e9, X'', 'pending', 1, 1, 0, 'secret', '127.0.0.1', NULL,
   'preempted by job 2', 1.7e9, NULL, 0);
INSERT INTO environments VALUES
  (2, X'50415448002f7573722f62696e3a2f62696e00574f52440073746f72656400'), -- PATH=/usr/bin:/bin WORD=stored
  (3, X'50415448002f7573722f62696e3a2f62696e00');
INSERT INTO roles VALUES
  (1, 0, 'rank', 1, 0, 0, 1, '/', 30, X'637075003130303000', X'', X'7368002d630065786974203700', NULL), -- sh -c 'exit 7'
  (2, 0, 'rank', 2, 0, 0, 1, '/', 30, X'637075003130303000', X'', X'7072696e74656e7600574f524400', X''), -- printenv WORD
  (3, 0, 'rank', 1, 0, 0, 1, '/', 30, X'637075003130303000', X'', X'7072696e74656e760046414e464f4c445f52414e4b00', X'');
INSERT INTO tasks VALUES
  (1, 0, 'failed', 0, 'old-host', 0, 0, 0, 7, X'', X''),
  (2, 0, 'running', 0, 'old-host', 3, 0, 0, NULL, X'30003130303000', X''),
  (2, 1, 'running', 0, 'old-host', 4, 0, 0, NULL, X'31003130303000', X''),
  (3, 0, 'pending', 0, '', 0, 0, 0, NULL, X'', X'');
INSERT INTO preemptions VALUES (1.7e9, 3, 2, 'preempt', 1, X'3000');
