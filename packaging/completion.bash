# Completes Kiri profiler's commands. Options and formats are read from each command's --help.
# shellcheck shell=bash

# Prints each spelling of an option on a line, followed by its argument's name if it needs one.
_kiri_options() {
    "$1" --help 2>/dev/null | awk '/^  -|^      --/ {
        sub(/^ +/, ""); sub(/  .*/, "")
        count = split($0, spellings, ", ")
        split(spellings[count], last, " ")
        for (i = 1; i <= count; i++) {
            sub(/[[ ].*/, "", spellings[i])
            print spellings[i], last[2]
        }
    }'
}

# Prints the values of a command's argument, or fails if they are file names.
_kiri_values() {
    case $2 in
    FORMAT) "$1" --help | awk 'listed { print $1 } /^Formats:/ { listed = 1 }' ;;
    PID*) compgen -G '/proc/[0-9]*' | cut -d / -f 3 ;;
    NAME\[*) echo page-faults major-faults context-switches cycles cache-misses ;;
    KEY) echo own total calls name ;;
    KIND) echo cpu waiting both ;;
    UNIT) echo samples ns us ms s bytes events ;;
    WHAT) [[ $1 == *query ]] && echo host process || echo module object thread task process command ;;
    *FILE* | PATH | DIR | FOLDER | INPUT | PROGRAM) return 1 ;;
    *\|* | [a-z]*) echo "${2//|/ }" ;;
    esac
}

_kiri() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 argument values index

    for ((index = 1; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            [[ $program == *sampled && $(type -t _command_offset) ]] && _command_offset $((index + 1))
            return
        fi
    done

    # Bash splits --format=top at the equals sign.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    argument=$(_kiri_options "$program" | awk -v option="$previous" '$1 == option { print $2 }')
    if [[ $argument ]]; then
        values=$(_kiri_values "$program" "$argument") || return
    elif [[ $word == -* ]]; then
        values=$(_kiri_options "$program" | cut -d ' ' -f 1)
    else
        return
    fi
    compopt +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$values" -- "$word")
}

complete -o default -F _kiri "${BASH_SOURCE[0]##*/}"
