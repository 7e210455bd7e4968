"""The formats that Ligate writes, each with the endings of a file name that choose it."""

SUFFIXES = {
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "table": (".txt",),
    "pubtator": (".pubtator", ".pubtator.txt"),
    "bioc": (".xml",),
    "bioc-json": (".bioc.json",),
    "brat": (".brat",),
    "csv": (".csv",),
    "tsv": (".tsv",),
    "excel": (".xlsx",),
    "parquet": (".parquet",),
    "sssom": (".sssom.tsv",),
    "html": (".html", ".htm"),
}
