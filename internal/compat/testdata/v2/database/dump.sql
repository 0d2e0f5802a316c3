CREATE TABLE "_pipeplan_outputs" (name TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE "_pipeplan_stage_e3b98a4da31a127d_8195f3f8ce2fa292" (ordinal BIGINT, deleted INTEGER, matches BIGINT, c0 NUMERIC);
CREATE TABLE "t" ("n" INTEGER);
INSERT INTO _pipeplan_outputs VALUES ('t', 'pipeplan sql-table 1 {"writer":"1145d6a7d97119be","commits":["ceb4fa1047923eea"],"history":{"label":{"markings":["pii"]},"schema":[{"name":"n","type":"int64"}],"builds":[{"id":"first"}],"unrecorded":true},"created":true} 7e84e752
');
INSERT INTO _pipeplan_stage_e3b98a4da31a127d_8195f3f8ce2fa292 VALUES (1, 0, NULL, 8);
INSERT INTO t VALUES (7);
