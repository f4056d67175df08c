# Makes `weir` compile the query and then run the binary, each with the arguments that are for it.
weir() {
    set -- $options "$@"
    without '--output-format|-o|--rejects|--speculation|--block-bytes|--threads|--memory-limit' \
        '--strict|--stats' "$WEIR" compile --output .query "$@" 2>.compile.err </dev/stdin || {
        status=$?
        cat .compile.err >&2
        return $status
    }
    without '-f|--time|--emit|--schema' '' ./.query "$@"
}

# Runs a command without the options in $1, which have a value, and the flags in $2.
without() {
    valued="|$1|" flags="|$2|" skip=
    shift 2
    for argument; do
        shift
        case $valued in *"|$argument|"*) skip=1 && continue ;; esac
        case $flags in *"|$argument|"*) continue ;; esac
        [ "$skip" ] || set -- "$@" "$argument"
        skip=
    done
    "$@"
}
