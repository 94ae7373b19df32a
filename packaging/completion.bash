# Bash completion for manto. The verbs, options and choices are read from its --help.

_manto() {
	local manto=$1 word=$2 before=$3 verbs verb='' typed help choices
	verbs=$("$manto" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
	for typed in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -z $verb && $'\n'$verbs$'\n' == *$'\n'"$typed"$'\n'* ]] && verb=$typed
	done
	if [[ -z $verb ]]; then
		choices=$verbs
	else
		help=$("$manto" "$verb" --help)
		if [[ $word == -* ]]; then
			choices=$(grep -oE -- '--[a-z][a-z0-9-]*' <<<"$help" | sort -u)
		elif [[ $before =~ ^--[a-z-]+$ ]]; then
			choices=$(sed -nE "s/^  $before ([a-z_]+(\|[a-z_]+)+).*/\1/p" <<<"$help" | tr '|' ' ')
		fi
	fi
	mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -o default -F _manto manto
