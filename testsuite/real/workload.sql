-- A small shop. Every query orders its rows, and nothing depends on the clock or on random().

PRAGMA foreign_keys = ON;
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE, city TEXT, profile TEXT);
CREATE TABLE item(code TEXT PRIMARY KEY, price REAL CHECK (price > 0), stock INTEGER) WITHOUT ROWID;
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer REFERENCES customer ON DELETE CASCADE, code TEXT,
                  amount INTEGER, day TEXT, note BLOB);
CREATE INDEX sale_by_customer ON sale(customer, day);
CREATE TRIGGER sell AFTER INSERT ON sale BEGIN
    UPDATE item SET stock = stock - new.amount WHERE code = new.code;
END;

BEGIN;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100 * :scale)
INSERT INTO customer
SELECT i, printf('%c%x-%d', char(65 + i % 26), i * 2654435761 % 65536, i), 'city ' || (i * i % 37),
       json_object('age', 18 + i * 7 % 60, 'tags', json_array(i % 3, i % 5 * 0.5, 't' || i % 11))
FROM n;
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 499)
INSERT INTO item SELECT printf('I%04d', i), 0.25 + i * 37 % 1000 / 7.0, 1000000 FROM n;
WITH RECURSIVE n(i, r) AS (SELECT 1, 7 UNION ALL SELECT i + 1, r * 48271 % 2147483647 FROM n WHERE i < 1000 * :scale)
INSERT INTO sale
SELECT i, 1 + r % (100 * :scale), printf('I%04d', r / 7 % 500), 1 + r / 11 % 9,
       date('2020-01-01', '+' || (r / 13 % 1461) || ' days'), zeroblob(iif(i % 500 = 0, 9000, r % 20))
FROM n;
COMMIT;
CREATE INDEX sale_by_code ON sale(code, amount DESC) WHERE amount > 2;
ANALYZE;

-- Joins, groups, windows and sets.
SELECT city, count(*), sum(amount * price), avg(price), max(day)
FROM sale JOIN customer ON customer.id = sale.customer JOIN item USING (code) GROUP BY city ORDER BY 3 DESC;
SELECT strftime('%Y-%m', day) AS month, sum(amount), sum(sum(amount)) OVER (ORDER BY strftime('%Y-%m', day) ROWS 2 PRECEDING)
FROM sale GROUP BY month ORDER BY month LIMIT 12;
SELECT sum(place * amount), count(DISTINCT before)
FROM (SELECT amount, rank() OVER w AS place, lag(day) OVER w AS before FROM sale WINDOW w AS (PARTITION BY code ORDER BY day, id));
SELECT name, (SELECT total(amount) FROM sale WHERE customer = c.id) AS bought FROM customer c
WHERE NOT EXISTS (SELECT 1 FROM sale WHERE customer = c.id AND amount = 9) ORDER BY bought DESC, name LIMIT 5;
SELECT count(*) FROM (SELECT customer FROM sale WHERE day < '2021' EXCEPT SELECT customer FROM sale WHERE amount IN (1, 5)
                      UNION SELECT id FROM customer WHERE name LIKE 'a%f%' OR name GLOB '[X-Z]*7');
SELECT count(*), sum(a.amount - b.amount) FROM sale a LEFT JOIN sale b ON a.customer = b.customer AND a.day < b.day;

-- Text, numbers and JSON.
SELECT tag.type, count(*), sum(profile ->> '$.age') FROM customer, json_each(profile, '$.tags') AS tag GROUP BY 1 ORDER BY 1;
SELECT length(group_concat(upper(substr(name, 2)) || replace(city, 'y', 'ies'), ';')), sum(instr(name, '-')) FROM customer;
SELECT 9223372036854775807 + 1, -7 / 2, -7 % 3, 1e308 * 10, round(2.675, 2), CAST('12.5e1x' AS REAL), 1 << 62, hex('é'),
       printf('%.20e %,d', 1.0 / 3, 1234567), julianday('2000-02-29 12:34:56.789'), quote(x'00ff'), json_patch('{"a":1}', '{"b":[2]}');

-- Changes, three of which must fail.
INSERT INTO item VALUES ('free', 0, 1);
INSERT INTO sale(customer) VALUES (-1);
SELECT abs(-9223372036854775807 - 1);
INSERT INTO item VALUES ('I0007', 1, 5) ON CONFLICT DO UPDATE SET stock = stock + excluded.stock RETURNING *;
SAVEPOINT trial;
DELETE FROM sale WHERE id % 2 = 0;
ROLLBACK TO trial;
RELEASE trial;
UPDATE sale SET amount = amount + 1, note = NULL WHERE id % 3 = 0;
DELETE FROM customer WHERE id % 4 = 0;
ALTER TABLE sale RENAME COLUMN amount TO quantity;
VACUUM;
PRAGMA integrity_check;
SELECT count(*), sum(quantity), sum(length(note)), (SELECT sum(stock) FROM item) FROM sale;
