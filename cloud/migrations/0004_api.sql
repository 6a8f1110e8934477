-- The latest events of a rare type, without a walk through all the others.
CREATE INDEX ON events (type, started_at);

-- Each partition's progress over time. The api stage samples it, thins it and cuts it off at a day.

CREATE TABLE stage_samples (
  stage text,
  topic text,
  partition integer,
  sampled_at timestamptz,
  next_offset bigint NOT NULL,
  end_offset bigint NOT NULL,
  PRIMARY KEY (stage, topic, partition, sampled_at)
);
CREATE INDEX ON stage_samples (sampled_at);

-- A rate is of Kafka records since the sample before. It is unknown where offsets went back.
CREATE VIEW api.stage_history AS
SELECT s.sampled_at, s.stage, s.topic, s.partition,
       greatest(s.end_offset - s.next_offset, 0) AS lag,
       CASE WHEN s.end_offset >= before.end_offset
            THEN (s.end_offset - before.end_offset) / before.seconds END AS written_per_s,
       CASE WHEN s.next_offset >= before.next_offset
            THEN (s.next_offset - before.next_offset) / before.seconds END AS read_per_s
FROM stage_samples s
LEFT JOIN LATERAL (SELECT next_offset, end_offset,
                          extract(epoch FROM s.sampled_at - sampled_at)::float8 AS seconds
                   FROM stage_samples
                   WHERE (stage, topic, partition) = (s.stage, s.topic, s.partition)
                     AND sampled_at < s.sampled_at
                   ORDER BY sampled_at DESC LIMIT 1) before ON true;
