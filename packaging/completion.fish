# Completes joist in fish. The candidates come from --help, so they are never out of date.
function __joist_candidates
    set -l words (commandline -opc)
    set -l call $words[1]
    set -l names
    for word in $words[2..] ''
        set names ($call --help 2>/dev/null | sed -n '/^usage: .* COMMAND/,$s/^  \([a-z][a-z-]*\)  .*/\1/p')
        contains -- $word $names; or break
        set -a call $word
    end
    if string match -q -- '-*' (commandline -ct)
        set names ($call --help 2>/dev/null | grep -oE -- '--[a-z][a-z0-9_-]*')
    end
    string join \n -- $names
end
complete -c joist -a '(__joist_candidates)'
