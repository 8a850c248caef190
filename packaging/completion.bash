# Completes the command line of tensorsh. It reads the flags from --help, so they cannot go stale.
_tensorsh() {
  local program=$1 current=$2 previous=$3 command='' word i
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  case $previous in
    --device) mapfile -t COMPREPLY < <(compgen -W 'cpu cuda meta' -- "$current") && return ;;
    --color) mapfile -t COMPREPLY < <(compgen -W 'auto always never' -- "$current") && return ;;
    --threads | --timeout | -c | -m) COMPREPLY=() && return ;;
  esac

  for ((i = 1; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if [[ $word == test || $word == inspect || $word == watch ]]; then command=$word && break; fi
  done
  if [[ $current == -* ]]; then
    local flags
    flags=$("${program/#\~/$HOME}" ${command:+"$command"} --help | grep -E '^ +-' |
      grep -oE '[ ,]--?[a-z][a-z-]*' | tr , ' ')
    # Only the usage line has -m, as it stands in place of the program.
    if [[ $command == watch ]]; then flags+=' -m'; fi
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$current")
  else
    # Options may come before test and inspect, but not before watch.
    local commands='test inspect'
    if ((COMP_CWORD == 1)); then commands+=' watch'; fi
    mapfile -t COMPREPLY < <(
      [[ -n $command ]] || compgen -W "$commands" -- "$current"
      compgen -f -- "$current"
    )
  fi
}
complete -o filenames -F _tensorsh tensorsh
