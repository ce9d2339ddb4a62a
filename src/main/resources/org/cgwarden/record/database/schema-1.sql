-- Version 1 of cgwarden's schema. cgwarden-database(7) explains it.
CREATE SCHEMA IF NOT EXISTS cgwarden;

CREATE TABLE cgwarden.meta (
  single boolean PRIMARY KEY DEFAULT true CHECK (single),
  version integer NOT NULL,
  pruned_before timestamptz NOT NULL DEFAULT '-infinity'
);
INSERT INTO cgwarden.meta (version) VALUES (1);

-- What a summary reads comes first, and the low target keeps the whole record out of the rows that it scans.
CREATE TABLE cgwarden.jobs (
  ended timestamptz NOT NULL,
  started timestamptz NOT NULL,
  uid bigint NOT NULL,
  core_hours double precision NOT NULL,
  wasted_core_hours double precision NOT NULL,
  memory_gib_hours double precision NOT NULL,
  wasted_memory_gib_hours double precision NOT NULL,
  killed boolean NOT NULL,
  failed boolean NOT NULL,
  key text COLLATE "C" PRIMARY KEY,
  user_name text COLLATE "C" NOT NULL,
  account text COLLATE "C",
  queue text COLLATE "C",
  qos text COLLATE "C",
  name text COLLATE "C",
  job text COLLATE "C" NOT NULL,
  array_job text COLLATE "C",
  attempt text,
  node text COLLATE "C" NOT NULL,
  scheduler text,
  scheduler_job text COLLATE "C",
  mode text NOT NULL,
  reason text,
  exceeded text[] NOT NULL,
  exit_status integer,
  slots integer NOT NULL,
  gpu_count integer,
  wall_seconds double precision,
  suspended_seconds double precision,
  cpu_seconds double precision,
  cpu_efficiency double precision,
  memory_peak_bytes bigint,
  memory_resident_bytes bigint,
  oom_kills bigint,
  limit_memory_bytes bigint,
  limit_cpu_seconds double precision,
  limit_wall_seconds double precision,
  enough_memory_bytes bigint,
  enough_slots bigint,
  enough_wall_seconds bigint,
  record json NOT NULL
) WITH (toast_tuple_target = 600);
CREATE INDEX ON cgwarden.jobs (job);
CREATE INDEX ON cgwarden.jobs (array_job) WHERE array_job IS NOT NULL;
CREATE INDEX ON cgwarden.jobs (scheduler_job) WHERE scheduler_job <> job;
CREATE INDEX ON cgwarden.jobs (ended);
CREATE INDEX ON cgwarden.jobs (uid, ended);

CREATE TABLE cgwarden.running (
  as_of timestamptz NOT NULL DEFAULT now(),
  started timestamptz NOT NULL,
  uid bigint NOT NULL,
  key text COLLATE "C" PRIMARY KEY,
  user_name text COLLATE "C" NOT NULL,
  account text COLLATE "C",
  queue text COLLATE "C",
  job text COLLATE "C" NOT NULL,
  array_job text COLLATE "C",
  node text COLLATE "C" NOT NULL,
  scheduler_job text COLLATE "C",
  slots integer NOT NULL,
  record json NOT NULL
) WITH (toast_tuple_target = 600, fillfactor = 70);
CREATE INDEX ON cgwarden.running (job);
CREATE INDEX ON cgwarden.running (array_job) WHERE array_job IS NOT NULL;
CREATE INDEX ON cgwarden.running (scheduler_job) WHERE scheduler_job <> job;

-- With its owner's rights, so that nodes need none to delete.
CREATE FUNCTION cgwarden.forget_ended() RETURNS trigger
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
  AS 'BEGIN DELETE FROM cgwarden.running WHERE key = ANY (ARRAY(SELECT key FROM added)); RETURN NULL; END';
REVOKE ALL ON FUNCTION cgwarden.forget_ended() FROM PUBLIC;
CREATE TRIGGER forget_ended AFTER INSERT ON cgwarden.jobs
  REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION cgwarden.forget_ended();
