-- DATA stands for the folder of the data.
CREATE VIEW people AS FROM read_ndjson('DATA/people.jsonl', columns = {
  id: 'BIGINT', name: 'TEXT', email: 'TEXT', card: 'TEXT', city: 'TEXT', state: 'TEXT', ts: 'TIMESTAMP', extra: 'TEXT'});
CREATE VIEW auctions AS FROM read_ndjson('DATA/auctions.jsonl', columns = {
  id: 'BIGINT', item: 'TEXT', description: 'TEXT', initial_bid: 'BIGINT', reserve: 'BIGINT', ts: 'TIMESTAMP', expires: 'TIMESTAMP', seller: 'BIGINT', category: 'BIGINT', extra: 'TEXT'});
CREATE VIEW bids AS FROM read_ndjson('DATA/bids.jsonl', columns = {
  auction: 'BIGINT', bidder: 'BIGINT', price: 'BIGINT', channel: 'TEXT', url: 'TEXT', ts: 'TIMESTAMP', extra: 'TEXT'});
CREATE VIEW labels AS FROM read_ndjson('DATA/labels.jsonl', columns = {
  id: 'BIGINT', label: 'TEXT'});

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
SELECT category, count(*) AS auctions, sum(price) // count(*) AS average
FROM (SELECT a.category, max(b.price) AS price FROM bids b JOIN auctions a ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires GROUP BY a.id, a.category)
GROUP BY category;

-- q5
SELECT auction, count(*) AS bids, time_bucket(INTERVAL 2 SECOND, ts) + to_seconds(2 * slide) AS window_end
FROM bids, range(1, 6) AS slides(slide) GROUP BY auction, window_end QUALIFY count(*) = max(count(*)) OVER (PARTITION BY window_end);

-- q6
SELECT auction, seller, sum(price) OVER latest // count(*) OVER latest AS average
FROM (SELECT auction, seller, max(price) AS price, max(b.ts) AS ended FROM bids b JOIN auctions a ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires GROUP BY ALL)
WINDOW latest AS (PARTITION BY seller ORDER BY ended ROWS 9 PRECEDING);

-- q7
SELECT auction, bidder, price, ts, extra FROM bids
QUALIFY row_number() OVER (PARTITION BY time_bucket(INTERVAL 10 SECOND, ts) ORDER BY price DESC, ts) = 1;

-- q8
SELECT DISTINCT p.id, p.name, time_bucket(INTERVAL 10 SECOND, p.ts) AS window_start
FROM people p JOIN auctions a ON p.id = a.seller AND time_bucket(INTERVAL 10 SECOND, p.ts) = time_bucket(INTERVAL 10 SECOND, a.ts);

-- q9
SELECT auction, item, description, initial_bid, reserve, ts, expires, seller, category, extra, bidder, price, bid_ts, bid_extra FROM (
  SELECT a.id AS auction, item, description, initial_bid, reserve, a.ts, expires, seller, category, a.extra,
    bidder, price, b.ts AS bid_ts, b.extra AS bid_extra,
    row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.ts) AS place
  FROM bids b JOIN auctions a ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires)
WHERE place = 1;

-- q10
SELECT auction, bidder, price, ts, extra, strftime(ts, '%Y-%m-%d') AS day, strftime(ts, '%H%M') AS minute FROM bids;

-- q11
SELECT bidder, count(*) AS bids, min(ts) AS window_start, max(ts) + INTERVAL 10 SECOND AS window_end FROM (
  SELECT *, count_if(opens) OVER (PARTITION BY bidder ORDER BY ts) AS session FROM (
    SELECT bidder, ts, coalesce(ts - lag(ts) OVER (PARTITION BY bidder ORDER BY ts) >= INTERVAL 10 SECOND, true) AS opens FROM bids))
GROUP BY bidder, session;

-- q12
-- The windows depend on the clock, and only their totals do not.
SELECT bidder, count(*) AS bids FROM bids GROUP BY bidder;

-- q13
SELECT auction, bidder, price, ts, label FROM bids JOIN labels ON auction % 10000 = labels.id;

-- q14
SELECT auction, bidder, price * 0.908 AS price, ts, extra,
  CASE WHEN hour(ts) BETWEEN 8 AND 18 THEN 'day' WHEN hour(ts) IN (7, 19) THEN 'other' ELSE 'night' END AS period,
  char_length(extra) - char_length(replace(extra, 'c', '')) AS letters
FROM bids WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000;

-- q15
SELECT strftime(ts, '%Y-%m-%d') AS day,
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
FROM bids GROUP BY strftime(ts, '%Y-%m-%d');

-- q16
SELECT channel, strftime(ts, '%Y-%m-%d') AS day, max(ts) AS latest,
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
FROM bids GROUP BY channel, strftime(ts, '%Y-%m-%d');

-- q17
SELECT auction, strftime(ts, '%Y-%m-%d') AS day,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS low_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  count(*) FILTER (WHERE price >= 1000000) AS high_bids,
  min(price) AS lowest, max(price) AS highest, sum(price) // count(*) AS average, sum(price) AS total
FROM bids GROUP BY auction, strftime(ts, '%Y-%m-%d');

-- q18
SELECT auction, bidder, price, channel, url, ts, extra FROM (
  SELECT *, row_number() OVER (PARTITION BY auction, bidder ORDER BY ts DESC) AS place FROM bids)
WHERE place = 1;

-- q19
SELECT * FROM (
  SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, ts) AS place FROM bids)
WHERE place <= 10;

-- q20
SELECT auction, bidder, price, channel, url, b.ts, b.extra, item, description, initial_bid, reserve, expires, seller, category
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
  split_part(url, '/', 4) AS first_folder, split_part(url, '/', 5) AS second_folder, split_part(url, '/', 6) AS third_folder
FROM bids;
