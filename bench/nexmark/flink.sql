-- DATA stands for the folder of the data.
CREATE TABLE people (
  id BIGINT, name STRING, email STRING, card STRING, city STRING, state STRING, ts TIMESTAMP_LTZ(3), extra STRING,
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'DATA/people.jsonl', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601');
CREATE TABLE auctions (
  id BIGINT, item STRING, description STRING, initial_bid BIGINT, reserve BIGINT, ts TIMESTAMP_LTZ(3), expires TIMESTAMP_LTZ(3), seller BIGINT, category BIGINT, extra STRING,
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'DATA/auctions.jsonl', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601');
CREATE TABLE bids (
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, ts TIMESTAMP_LTZ(3), extra STRING,
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'DATA/bids.jsonl', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601');
CREATE TABLE labels (
  id BIGINT, label STRING
) WITH ('connector' = 'filesystem', 'path' = 'DATA/labels.jsonl', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601');

-- q0
SELECT auction, bidder, price, ts, extra FROM bids;

-- q1
SELECT auction, bidder, price * 0.908 AS price, ts, extra FROM bids;

-- q2
SELECT auction, price FROM bids WHERE auction % 123 = 0;

-- q3
SELECT a.id, p.name, p.city, p.state FROM auctions a JOIN people p ON a.seller = p.id
WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA');

-- q4
SELECT category, count(*) AS auctions, avg(price) AS average
FROM (SELECT a.category, max(b.price) AS price FROM bids b JOIN auctions a ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires GROUP BY a.id, a.category)
GROUP BY category;

-- q5
WITH counts AS (
  SELECT auction, count(*) AS bids, window_start, window_end
  FROM TABLE(HOP(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)) GROUP BY auction, window_start, window_end)
SELECT c.auction, c.bids, c.window_end
FROM counts c JOIN (SELECT max(bids) AS most, window_start, window_end FROM counts GROUP BY window_start, window_end) m
ON c.window_start = m.window_start AND c.window_end = m.window_end AND c.bids = m.most;

-- q6
WITH accepted AS (
  SELECT b.auction, a.seller, b.price, b.ts FROM bids b JOIN auctions a
  ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' MINUTE AND CAST(b.ts AS TIMESTAMP_LTZ(3)) <= a.expires)
SELECT auction, seller, avg(price) OVER (PARTITION BY seller ORDER BY window_time ROWS BETWEEN 9 PRECEDING AND CURRENT ROW) AS average
FROM (
  SELECT auction, max(seller) AS seller, max(price) AS price, window_time
  FROM TABLE(SESSION(TABLE accepted PARTITION BY auction, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
  GROUP BY auction, window_start, window_end, window_time);

-- q7
SELECT auction, bidder, price, ts, extra FROM (
  SELECT *, row_number() OVER (PARTITION BY window_start, window_end ORDER BY price DESC, ts) AS place FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND)))
WHERE place = 1;

-- q8
SELECT p.id, p.name, p.window_start
FROM (SELECT id, name, window_start, window_end FROM TABLE(TUMBLE(TABLE people, DESCRIPTOR(ts), INTERVAL '10' SECOND))) p
JOIN (SELECT seller, window_start, window_end FROM TABLE(TUMBLE(TABLE auctions, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY seller, window_start, window_end) a
ON p.id = a.seller AND p.window_start = a.window_start AND p.window_end = a.window_end;

-- q9
SELECT auction, item, description, initial_bid, reserve, ts, expires, seller, category, extra, bidder, price, bid_ts, bid_extra FROM (
  SELECT a.id AS auction, item, description, initial_bid, reserve, CAST(a.ts AS TIMESTAMP_LTZ(3)) AS ts, expires, seller, category, a.extra,
    bidder, price, CAST(b.ts AS TIMESTAMP_LTZ(3)) AS bid_ts, b.extra AS bid_extra,
    row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.ts) AS place
  FROM bids b JOIN auctions a ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires)
WHERE place = 1;

-- q10
SELECT auction, bidder, price, ts, extra, DATE_FORMAT(ts, 'yyyy-MM-dd') AS `day`, DATE_FORMAT(ts, 'HHmm') AS `minute` FROM bids;

-- q11
-- Flink also merges sessions that only touch, so its gap is the longest that is under 10 seconds.
SELECT bidder, count(*) AS bids, window_start, window_end + INTERVAL '0.001' SECOND AS window_end
FROM TABLE(SESSION(TABLE bids PARTITION BY bidder, DESCRIPTOR(ts), INTERVAL '9.999' SECOND)) GROUP BY bidder, window_start, window_end;

-- q12
WITH clocked AS (SELECT bidder, PROCTIME() AS seen FROM bids)
SELECT bidder, count(*) AS bids, window_start, window_end
FROM TABLE(TUMBLE(TABLE clocked, DESCRIPTOR(seen), INTERVAL '10' SECOND)) GROUP BY bidder, window_start, window_end;

-- q13
SELECT auction, bidder, price, CAST(ts AS TIMESTAMP_LTZ(3)) AS ts, label FROM bids JOIN labels ON auction % 10000 = labels.id;

-- q14
SELECT auction, bidder, price * 0.908 AS price, ts, extra,
  CASE WHEN hour(ts) BETWEEN 8 AND 18 THEN 'day' WHEN hour(ts) IN (7, 19) THEN 'other' ELSE 'night' END AS `period`,
  char_length(extra) - char_length(replace(extra, 'c', '')) AS letters
FROM bids WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000;

-- q15
SELECT DATE_FORMAT(ts, 'yyyy-MM-dd') AS `day`,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS low_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  count(*) FILTER (WHERE price >= 1000000) AS high_bids,
  count(DISTINCT bidder) AS bidders,
  count(DISTINCT bidder) FILTER (WHERE price < 10000) AS low_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS high_bidders,
  count(DISTINCT auction) AS auctions,
  count(DISTINCT auction) FILTER (WHERE price < 10000) AS low_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS high_auctions
FROM bids GROUP BY DATE_FORMAT(ts, 'yyyy-MM-dd');

-- q16
SELECT channel, DATE_FORMAT(ts, 'yyyy-MM-dd') AS `day`, max(ts) AS latest,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS low_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  count(*) FILTER (WHERE price >= 1000000) AS high_bids,
  count(DISTINCT bidder) AS bidders,
  count(DISTINCT bidder) FILTER (WHERE price < 10000) AS low_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS high_bidders,
  count(DISTINCT auction) AS auctions,
  count(DISTINCT auction) FILTER (WHERE price < 10000) AS low_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS high_auctions
FROM bids GROUP BY channel, DATE_FORMAT(ts, 'yyyy-MM-dd');

-- q17
SELECT auction, DATE_FORMAT(ts, 'yyyy-MM-dd') AS `day`,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS low_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  count(*) FILTER (WHERE price >= 1000000) AS high_bids,
  min(price) AS lowest, max(price) AS highest, avg(price) AS average, sum(price) AS total
FROM bids GROUP BY auction, DATE_FORMAT(ts, 'yyyy-MM-dd');

-- q18
SELECT auction, bidder, price, channel, url, ts, extra FROM (
  SELECT *, row_number() OVER (PARTITION BY auction, bidder ORDER BY ts DESC) AS place FROM bids)
WHERE place = 1;

-- q19
SELECT * FROM (
  SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, ts) AS place FROM bids)
WHERE place <= 10;

-- q20
SELECT auction, bidder, price, channel, url, CAST(b.ts AS TIMESTAMP_LTZ(3)) AS ts, b.extra, item, description, initial_bid, reserve, expires, seller, category
FROM bids b JOIN auctions a ON b.auction = a.id WHERE a.category = 10;

-- q21
SELECT * FROM (
  SELECT auction, bidder, price, channel, CASE lower(channel)
    WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
    ELSE nullif(regexp_extract(url, '[?&]channel_id=([^&]*)', 1), '') END AS channel_id
  FROM bids)
WHERE channel_id IS NOT NULL;

-- q22
SELECT auction, bidder, price, channel,
  split_index(url, '/', 3) AS first_folder, split_index(url, '/', 4) AS second_folder, split_index(url, '/', 5) AS third_folder
FROM bids;
