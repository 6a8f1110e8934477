#!/usr/bin/env bash
# man-page.sh [EMULATOR...] PROGRAM: prints a man page of the --help of each of its commands.
set -euo pipefail

program=("$@")
name=$(basename "${program[-1]}")

describe() {
  local help command
  help=$("${program[@]}" "$@" --help)
  sed -E 's/\\/\\e/g; s/-/\\-/g' <<<"$help" | awk -v title="$name${1:+ $*}" -v nested=$# '
    NR == 1 && !nested { print ".SH NAME\n" title " \\- " $0; next }
    NR == 1 { print ".SH \"" title "\"\n\\&" $0; next }
    /^Usage: / { print (nested ? ".PP" : ".SH SYNOPSIS") "\n\\fB" substr($0, 8) "\\fP"; next }
    nested && /^  \\-h,/ { next }
    /^  [^ ]/ {
      split(substr($0, 3), parts, /  +/)
      print ".TP\n\\fB" parts[1] "\\fP" (parts[2] == "" ? "" : "\n\\&" parts[2])
      next
    }
    /^[A-Z][a-z]+:$/ { if (!nested) print ".SH " toupper(substr($0, 1, length($0) - 1)); next }
    NF { sub(/^ +/, ""); print "\\&" $0 }'
  while read -r command; do
    describe "$@" "$command"
  done < <(sed -En '/^Subcommands:/,/^$/s/^  ([^ ]+).*/\1/p' <<<"$help")
}

echo ".TH ${name^^} 1 \"\" \"$("${program[@]}" --version)\" Waybill"
describe
