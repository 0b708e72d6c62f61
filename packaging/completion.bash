# shellcheck shell=bash
# Completes joist in bash. The candidates come from --help, so they are never out of date.
_joist() {
  local current=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") word names
  while :; do
    names=$("${command[@]}" --help 2>/dev/null | sed -n '/^usage: .* COMMAND/,$s/^  \([a-z][a-z-]*\)  .*/\1/p')
    word=${COMP_WORDS[${#command[@]}]:-}
    if ((${#command[@]} >= COMP_CWORD)) || ! grep -qxF -- "$word" <<<"$names"; then break; fi
    command+=("$word")
  done
  [[ $current != -* ]] || names=$("${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z0-9_-]*' | sort -u)
  mapfile -t COMPREPLY < <(compgen -W "$names" -- "$current")
}
complete -o default -F _joist joist
