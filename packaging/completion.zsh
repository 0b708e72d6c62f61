#compdef joist
# Completes joist in zsh. The candidates come from --help, so they are never out of date.
local -a command=($words[1]) names
local help
while :; do
  help=$($command --help 2>/dev/null)
  names=(${(f)"$(sed -n '/^usage: .* COMMAND/,$s/^  \([a-z][a-z-]*\)  .*/\1/p' <<<$help)"})
  (($#command + 1 < CURRENT && $names[(Ie)$words[$#command+1]])) || break
  command+=($words[$#command+1])
done
[[ $PREFIX != -* ]] || names=(${(f)"$(grep -oE -- '--[a-z][a-z0-9_-]*' <<<$help)"})
if (($#names)); then compadd -a names; else _files; fi
