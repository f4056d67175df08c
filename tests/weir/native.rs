//! Compiled binaries, on inputs that are not their sample; and the other commands.

use crate::program::{Folder, check_all};

const FILES: &[(&str, &str)] = &[
    (
        "a.csv",
        "ts,k,n\n2026-01-01T10:00:00Z,a,1\n2026-01-01T11:00:00Z,b,2\n",
    ),
    ("b.csv", "N,extra,K\n5,x,c\n"),
    ("no_n.csv", "k,m\na,1\n"),
    (
        "a.jsonl",
        "{\"ts\":\"2026-01-01T10:00:00Z\",\"k\":\"a\",\"n\":1}\n",
    ),
    (
        "b.jsonl",
        "{\"n\":0.5,\"more\":[1],\"K\":\"z\",\"time\":\"2026-01-02T10:00:00Z\"}\n",
    ),
    ("no_n.jsonl", "{\"k\":\"a\"}\n"),
];

/// `c ARGUMENTS` compiles to `./q`, and `q ARGUMENTS` runs that.
const PRELUDE: &str = r#"exec 2>&1
c() { "$WEIR" compile -o q "$@" </dev/null || echo "exit $?"; }
q() { env -i ./q --output-format csv "$@" || echo "exit $?"; }
"#;

/// Each script prints its text, in which `…` stands for anything.
fn check(cases: &[(&str, &str)]) {
    check_all(cases, |(script, expected)| {
        let folder = Folder::new();
        FILES.iter().for_each(|(name, it)| folder.write(name, it));
        let got = folder.shell("", &format!("{PRELUDE}{script}"), &[]).stdout;
        let mut parts = expected.split('…');
        let rest = got.strip_prefix(parts.next().unwrap());
        let rest = parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
        let is_right = rest.is_some_and(|rest| rest.is_empty() || expected.ends_with('…'));
        (!is_right).then(|| format!("$ {script}\nshould print\n{expected}\nbut printed\n{got}"))
    });
}

#[test]
fn columns_are_found_as_weir_finds_them() {
    check(&[
        (
            "c 'SELECT k, n FROM t' a.csv; q b.csv; q b.jsonl",
            "k,n\nc,5\nk,n\nz,0.5\n",
        ),
        (
            "c 'SELECT SUM(n) FROM t' a.jsonl; q no_n.csv; q no_n.jsonl",
            "error: the input of `t` has no column `n`…exit 2\nerror: …no column `n`…exit 2\n",
        ),
        (
            "c 'SELECT k, n FROM t' a.jsonl; cat no_n.jsonl | q",
            "warning: the first records…error: no record of `t` had a column `n`\nexit 2\n",
        ),
        (
            "c 'SELECT SUM(n) AS n FROM t' a.jsonl; (yes '{}' | head -200000; cat a.jsonl) >late; q late",
            "n\n1\n",
        ),
        (
            "c 'SELECT COUNT(n) AS n FROM t' a.csv; q </dev/null",
            "n\n0\n",
        ),
        ("c 'SELECT * FROM t' a.jsonl; q no_n.jsonl", "ts,k,n\n,a,\n"),
        (
            "c 'SELECT * FROM t' no_n.csv; q b.csv",
            "warning: `*` is the columns…leaves out `N`, `extra`\nk,m\nc,\n",
        ),
        (
            "c 'SELECT ROWTIME AS t FROM t' a.jsonl; q b.jsonl; q b.csv",
            "t\n2026-01-02T10:00:00Z\nerror: …has no event time…exit 2\n",
        ),
    ]);
}

#[test]
fn what_was_given_when_compiling_is_a_default() {
    check(&[
        (
            "c \"SELECT SUM(n) AS n FROM 'a.csv'\"; q; q b.csv; q a=b.jsonl; q - <b.csv",
            "n\n3\nn\n5\nn\n0.5\nn\n5\n",
        ),
        (
            "c \"SELECT n FROM 'later.csv'\" a.csv; cp b.csv later.csv; q",
            "n\n5\n",
        ),
        (
            "c 'SELECT $x + $y AS n' --param x=1; q --param y=2; q --param x=5 --param y=2; q",
            "n\n3\nn\n7\nerror: $y has no value…exit 2\n",
        ),
        (
            "c 'SELECT k FROM t' a.csv --since '2026-01-01 10:30'; q a.csv; q a.csv --timezone +01:00 --until 2026-01-01T10:30:00Z; q a.csv --since noon",
            "k\nb\nk\na\nerror: in --since: …exit 2\n",
        ),
        (
            "c 'SELECT k FROM t LIMIT $n' a.csv --param n=1; q a.csv; q a.csv --param n=2",
            "k\na\nerror: $n shapes the plan…exit 2\n",
        ),
        (
            "c 'SELECT k FROM t' b.csv; q b.csv --since 2026-01-01",
            "error: --since and --until need event time…exit 2\n",
        ),
        (
            "c 'CREATE STREAM t (k VARCHAR, n BIGINT); SELECT k, n FROM t'; q b.csv; q no_n.jsonl; q no_n.csv",
            "warning: `t` has no sample…\nk,n\nc,5\nk,n\na,\nerror: …no column `n`…exit 2\n",
        ),
        (
            "c \"SELECT k FROM 'a.csv' WHERE n > \\$least\" --year 2020; q --help",
            "Runs this query…  SELECT k FROM 'a.csv'…a=PATH [default: a.csv]…--param least=VALUE…--year '2020'…Usage: q…",
        ),
    ]);
}

#[test]
fn a_binary_stays_on_the_fast_path_when_keys_move_and_numbers_change() {
    check(&[
        (
            r#"c 'SELECT SUM(n) AS n FROM t' a.jsonl --target-cpu baseline
            yes '{"new":true,"n":0.5,"k":"a"}' | head -50000 >moved
            q moved --stats --threads 1 --block-bytes 4096"#,
            "n\n25000.0\n…fast path: 9…",
        ),
        (
            "c 'SELECT SUM(n) AS n FROM t' a.csv
            (echo ts,k,n; yes 2026,a,0.5 | head -50000) >halves.csv
            q halves.csv --stats --threads 1 --block-bytes 4096",
            "n\n25000.0\n…fast path: 9…",
        ),
    ]);
}

#[test]
fn what_cannot_work_is_refused() {
    check(&[
        (
            "c 'SELECT 1'; printf XXXX | dd of=q bs=1 conv=notrunc seek=$(($(wc -c <q) - 60)) 2>/dev/null; q",
            "error: this program is damaged…exit 1\n",
        ),
        (
            "c 'SELECT 1'; head -c $(($(wc -c <q) - 9)) q >cut; cat cut >q; q",
            "error: this program holds no query…exit 1\n",
        ),
        (
            "cp \"$WEIR\" weir; WEIR=./weir; c 'SELECT 1'; echo old >weir-run; c 'SELECT 1'",
            "error: …weir-run is missing…exit 1\nerror: …weir-run is from another build…exit 1\n",
        ),
        (
            "c 'DESCRIBE t' a.csv",
            "error: DESCRIBE and EXPLAIN cannot be compiled\nexit 2\n",
        ),
        (
            "c 'SELECT k FROM t' b.csv -o b.csv; cat b.csv",
            "error: b.csv is also an input…exit 2\nN,extra,K\n5,x,c\n",
        ),
        ("c 'SELECT 1'; q -o q", "error: q is also an input…exit 2\n"),
    ]);
}

#[test]
fn a_binary_holds_no_parser_and_no_compiler() {
    check(&[(
        "c 'SELECT 1'; for f in \"$WEIR\" q; do for w in regalloc2 lalrpop; do grep -qa $w $f; echo $?; done; done",
        "0\n0\n1\n1\n",
    )]);
}

#[test]
fn bench_reports_each_number_of_threads() {
    check(&[
        (
            "weir bench 'SELECT k FROM t' a.csv --threads 3 --runs 1 --output-format csv | cut -d, -f1,2",
            "threads,rows\n1,2\n2,2\n3,2\n",
        ),
        (
            "weir bench 'SELECT oops FROM t' a.csv; echo $?",
            "error: …oops…\n2\n",
        ),
        (
            "cat a.csv | weir bench 'SELECT k FROM t'; echo $?",
            "error: …name files\n2\n",
        ),
    ]);
}

#[test]
fn completions_and_the_manual_page_know_the_options() {
    check(&[
        ("weir completions bash", "…--target-cpu…"),
        ("weir completions fish", "…output-format…markdown\\t…"),
        ("weir man", "….TH weir…timezone…weir bench…runs…EXAMPLES…"),
    ]);
}
