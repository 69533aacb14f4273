-- The LFS contract, written by hand for this one table. Each SELECT gives failing counts, named by plan_id.
-- It takes the same short cuts as the gate: shared scans, and a join only in periods whose digests differ.

CREATE OR REPLACE TEMP MACRO num(x) AS TRY_CAST(x AS DOUBLE);
CREATE OR REPLACE TEMP MACRO month_of(x) AS date_diff('month', DATE '1970-01-01', TRY_CAST(x || '-01' AS DATE));
CREATE OR REPLACE TEMP MACRO far(a, b, factor, slack) AS
    abs(a - b) > slack + 1e-9 AND (abs(a) > factor * abs(b) OR abs(b) > factor * abs(a));
CREATE OR REPLACE TEMP MACRO rewritten(a, b, factor, slack) AS
    far(a, b, factor, slack) OR (abs(a - b) > slack AND a * b < 0);
CREATE OR REPLACE TEMP MACRO leaps(x, previous, earlier, factor, slack) AS
    far(x, previous, factor, slack) AND far(x, coalesce(earlier, previous), factor, slack);
CREATE OR REPLACE TEMP MACRO bad_rate(rate, top, bottom) AS
    rate > 100 * (top + 0.05) / (bottom - 0.05) + 0.050000001 OR rate < 100 * (top - 0.05) / (bottom + 0.05) - 0.050000001;

WITH c AS (SELECT column_name FROM (DESCRIBE loads.candidate)), p AS (SELECT column_name FROM (DESCRIBE loads.published))
SELECT
    (SELECT 11 - count(*) FROM c WHERE column_name IN ('ref_date', 'geo', 'labour_force_characteristics', 'gender',
        'age_group', 'statistics', 'data_type', 'uom', 'vector', 'value', 'status')) AS B01,
    (SELECT count(*) FROM (FROM p EXCEPT FROM c)) AS B16,
    (SELECT count(*) FROM (FROM p EXCEPT FROM c)) + (SELECT count(*) FROM (FROM c EXCEPT FROM p)) AS B47;

SELECT
    count(*) FILTER (ref_date IS NULL) AS B02,
    count(*) FILTER (length(ref_date) <> 7) AS B03,
    count(*) FILTER (vector IS NULL) AS B05,
    count(*) FILTER (statistics NOT IN ('Estimate', 'Standard error of estimate',
        'Standard error of month-to-month change', 'Standard error of year-over-year change')) AS B06,
    count(*) < 4500000 AS B07,
    count(*) < getvariable('announced_rows') AS B08,
    count(*) FILTER (value <> '' AND NOT coalesce(isfinite(x), FALSE)) AS B18,
    count(*) FILTER (coalesce(value, '') = '' AND coalesce(status, '') = '') AS B22,
    count(*) FILTER (x < 0 AND data_type <> 'Trend-cycle') AS B29,
    count(*) FILTER (x > 100 AND statistics = 'Estimate' AND labour_force_characteristics LIKE '% rate') AS B30
FROM (SELECT *, num(value) AS x FROM loads.candidate);

SELECT sum(n) AS B04 FROM (SELECT count(*) AS n FROM loads.candidate GROUP BY vector, ref_date HAVING n > 1);

SELECT
    count(*) FILTER (adjusted AND bad_rate(ur, u, lf)) AS B09, count(*) FILTER (NOT adjusted AND bad_rate(ur, u, lf)) AS B40,
    count(*) FILTER (adjusted AND bad_rate(pr, lf, pop)) AS B10, count(*) FILTER (NOT adjusted AND bad_rate(pr, lf, pop)) AS B41,
    count(*) FILTER (adjusted AND bad_rate(er, e, pop)) AS B11, count(*) FILTER (NOT adjusted AND bad_rate(er, e, pop)) AS B42,
    count(*) FILTER (adjusted AND abs(lf - e - u) > 0.151) AS B12, count(*) FILTER (NOT adjusted AND abs(lf - e - u) > 0.151) AS B43,
    count(*) FILTER (adjusted AND abs(e - ft - pt) > 0.151) AS B13, count(*) FILTER (NOT adjusted AND abs(e - ft - pt) > 0.151) AS B44
FROM (
    SELECT data_type = 'Seasonally adjusted' AS adjusted,
        max(CASE WHEN c = 'Population' THEN x END) AS pop, max(CASE WHEN c = 'Labour force' THEN x END) AS lf,
        max(CASE WHEN c = 'Employment' THEN x END) AS e, max(CASE WHEN c = 'Unemployment' THEN x END) AS u,
        max(CASE WHEN c = 'Full-time employment' THEN x END) AS ft, max(CASE WHEN c = 'Part-time employment' THEN x END) AS pt,
        max(CASE WHEN c = 'Unemployment rate' THEN x END) AS ur, max(CASE WHEN c = 'Participation rate' THEN x END) AS pr,
        max(CASE WHEN c = 'Employment rate' THEN x END) AS er
    FROM (SELECT *, trim(labour_force_characteristics) AS c, num(value) AS x FROM loads.candidate WHERE statistics = 'Estimate')
    GROUP BY ref_date, geo, gender, age_group, data_type
);

CREATE OR REPLACE TEMP VIEW levels AS
SELECT *, num(value) AS x FROM loads.candidate WHERE statistics = 'Estimate' AND labour_force_characteristics NOT LIKE '% rate';

SELECT count(*) FILTER (data_type = 'Seasonally adjusted') AS B14, count(*) FILTER (data_type <> 'Seasonally adjusted') AS B45
FROM (
    SELECT data_type FROM levels GROUP BY ref_date, geo, labour_force_characteristics, age_group, data_type
    HAVING count(x) = 3 AND abs(sum(CASE WHEN gender = 'Total - Gender' THEN -x ELSE x END)) > 0.151
);

SELECT count(*) FILTER (data_type = 'Seasonally adjusted') AS B15, count(*) FILTER (data_type <> 'Seasonally adjusted') AS B46
FROM (
    SELECT data_type FROM levels GROUP BY ref_date, labour_force_characteristics, gender, age_group, data_type
    HAVING count(x) = 11 AND abs(sum(CASE WHEN geo = 'Canada' THEN -x ELSE x END)) > 0.551
);

CREATE OR REPLACE TEMP TABLE periods AS
SELECT ref_date, month_of(ref_date) AS month, c.n, p.n AS published_n, c.digest IS DISTINCT FROM p.digest OR c.n <> p.n AS changed
FROM (SELECT ref_date, count(*) AS n, bit_xor(hash(hash(vector, value))) AS digest FROM loads.candidate GROUP BY 1) AS c
FULL JOIN (SELECT ref_date, count(*) AS n, bit_xor(hash(hash(vector, value))) AS digest FROM loads.published GROUP BY 1) AS p
    USING (ref_date);

SELECT
    sum(n) FILTER (month IS NULL) AS B17,
    max(ref_date) < getvariable('announced_end')[:7] AS B23,
    count(*) FILTER (published_n IS NULL AND month - month_before > 1) AS B24,
    max(month) + 3 < month_of(getvariable('today')[:7]) AS B52
FROM (SELECT *, lag(month) OVER (ORDER BY month) AS month_before FROM periods WHERE n > 0);

CREATE OR REPLACE TEMP TABLE ends AS
SELECT vector, c.last, p.last AS published_last
FROM (SELECT vector, max(ref_date) AS last FROM loads.published GROUP BY 1) AS p
LEFT JOIN (SELECT vector, max(ref_date) AS last FROM loads.candidate GROUP BY 1) AS c USING (vector);

SELECT count(*) FILTER (last IS NULL) AS B19, count(*) FILTER (last < published_last) AS B21,
    count(*) FILTER (published_last = (SELECT max(published_last) FROM ends)
        AND last IS DISTINCT FROM (SELECT max(last) FROM ends)) AS B25,
    B25 AS B49
FROM ends;

CREATE OR REPLACE TEMP TABLE newest AS
SELECT c.* FROM loads.candidate AS c JOIN ends ON ends.vector = c.vector AND ends.last = c.ref_date;

SELECT
    count(*) FILTER ((c.scalar_factor, c.scalar_id) IS DISTINCT FROM (p.scalar_factor, p.scalar_id)) AS B27,
    count(*) FILTER (labels <> published_labels AND list_sort(labels) = list_sort(published_labels)) AS B28,
    count(*) FILTER (labels[:10] <> published_labels[:10]) AS B48
FROM (
    SELECT *, [geo, dguid, labour_force_characteristics, gender, age_group, statistics, data_type, uom, uom_id, coordinate,
        scalar_factor, scalar_id, status, symbol, terminated, decimals] AS labels FROM newest
) AS c
JOIN (
    SELECT p.*, [geo, dguid, labour_force_characteristics, gender, age_group, statistics, data_type, uom, uom_id, coordinate,
        scalar_factor, scalar_id, status, symbol, terminated, decimals] AS published_labels
    FROM loads.published AS p JOIN ends ON ends.vector = p.vector AND ends.published_last = p.ref_date
) AS p USING (vector);

WITH changed AS (SELECT ref_date FROM periods WHERE changed AND published_n > 0)
SELECT
    count(*) FILTER (kept IS NULL AND was IS NOT NULL) AS B20,
    count(*) FILTER (rewritten(x, was, 5, 5)) AS B32,
    count(*) FILTER (kept AND x IS NULL AND was IS NOT NULL) AS B50,
    count(*) FILTER (NOT routine AND x <> was) AS B55,
    count(*) FILTER (routine AND rewritten(x, was, 2, 0)) AS B56
FROM (SELECT vector, ref_date, num(value) AS was FROM loads.published SEMI JOIN changed USING (ref_date))
LEFT JOIN (SELECT vector, ref_date, num(value) AS x, TRUE AS kept FROM loads.candidate SEMI JOIN changed USING (ref_date))
    USING (vector, ref_date)
LEFT JOIN (SELECT vector, statistics <> 'Estimate' OR data_type = 'Trend-cycle' AS routine FROM newest) USING (vector);

CREATE OR REPLACE TEMP TABLE tails AS
SELECT vector, ref_date, published_last, statistics, data_type, labour_force_characteristics, num(value) AS x
FROM loads.candidate JOIN ends USING (vector)
WHERE ref_date IN (
    SELECT ref_date FROM periods WHERE month >= (SELECT month_of(min(published_last)) - 4 FROM ends WHERE last > published_last)
);

SELECT count(*) AS B51 FROM tails
WHERE ref_date > published_last AND x IS NULL
    AND vector IN (SELECT vector FROM tails WHERE ref_date <= published_last AND x IS NOT NULL);

SELECT
    if(avg((x = previous)::INT) >= 0.95, count(*) FILTER (x = previous), 0) AS B26,
    count(*) FILTER (statistics = 'Estimate' AND leaps(x, previous, earlier, 5, 0) AND labour_force_characteristics
        IN ('Population', 'Labour force', 'Employment', 'Participation rate', 'Employment rate')) AS B31,
    count(*) FILTER (data_type <> 'Unadjusted' AND leaps(x, previous, earlier, 3, 2)) AS B53,
    count(*) FILTER (data_type = 'Unadjusted' AND leaps(x, previous, earlier, 8, 5)) AS B54
FROM (
    SELECT *, lag(x) OVER by_series AS previous, lag(x, 2) OVER by_series AS earlier FROM tails WHERE x IS NOT NULL
    WINDOW by_series AS (PARTITION BY vector ORDER BY ref_date)
)
WHERE ref_date > published_last;
