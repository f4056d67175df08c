// As much as the console knows of SQL: its tokens. The server alone decides what a query means.

export const KEYWORDS = new Set(
  `ALL AND ANTI AS ASC BETWEEN BY CASE CAST CHANGES CREATE CROSS CURRENT DEFINE DELETE DESC DESCRIBE
  DISTINCT ELSE EMIT END ESCAPE EVERY EXCEPT EXISTS EXPLAIN FALSE FILTER FOLLOWING FOR FROM FULL GROUP
  HAVING HOUR HOURS ILIKE IN INNER INSERT INTERSECT INTERVAL INTO IS JOIN LEFT LIKE LIMIT LIVE
  MATCH_RECOGNIZE MEASURES MILLISECONDS MINUTE MINUTES NOT NULL NULLS OFFSET ON OR ORDER OUTER OVER
  PARTITION PATTERN PRECEDING QUALIFY RANGE RIGHT ROW ROWS SECOND SECONDS SELECT SHOW STREAM THEN TO
  TRUE UNBOUNDED UNION USING VALUES WHEN WHERE WINDOW WITH WITHIN`.split(/\s+/),
);

const PATTERNS = {
  comment: /--.*|\/\*[^]*?(?:\*\/|$)/,
  text: /'[^']*'?|‘[^’]*’?/,
  quoted: /(?:"[^"]*"?)+|`[^`]*`?/,
  number: /\d+\.?\d*(?:[eE][-+]?\d+)?/,
  name: /[\p{L}_][\p{L}\p{N}_]*/u,
  space: /\s+/,
  sign: /[^]/,
};
const KINDS = Object.keys(PATTERNS);
const TOKEN = new RegExp(KINDS.map((kind) => `(${PATTERNS[kind].source})`).join("|"), "gu");

/** Tokens that cover the whole of `sql`, each with its `kind`, `text`, `start` and `end`. */
export function tokenize(sql) {
  return Array.from(sql.matchAll(TOKEN), ({ 0: text, index: start, ...groups }) => {
    const end = start + text.length;
    let kind = KINDS.find((_, at) => groups[at + 1] !== undefined);
    if (kind === "name" && sql[end] === "(") kind = "call";
    else if (kind === "name" && KEYWORDS.has(text.toUpperCase())) kind = "keyword";
    return { kind, text, start, end };
  });
}

/** The names in `sql`, without their quotes. */
export function namesIn(sql) {
  return tokenize(sql).flatMap(({ kind, text }) => {
    if (kind === "quoted") return [text.slice(1, -1).replaceAll('""', '"')];
    return kind === "name" ? [text] : [];
  });
}

export function quoteName(name) {
  const isPlain = /^[A-Za-z_]\w*$/.test(name) && !KEYWORDS.has(name.toUpperCase());
  return isPlain ? name : `"${name.replaceAll('"', '""')}"`;
}

/** Whether `sql` is sure to leave every table as it is. */
export const isHarmless = (sql) => !/\b(INSERT|DELETE)\b/i.test(sql.replace(TOKEN, onlyCode));

export const canBeLive = (sql) =>
  !/^\s*(INSERT|DELETE|DESCRIBE|EXPLAIN|SHOW)\b/i.test(sql.replace(TOKEN, onlyCode));

const onlyCode = (token, comment, text, quoted) => ((comment ?? text ?? quoted) ? " " : token);
