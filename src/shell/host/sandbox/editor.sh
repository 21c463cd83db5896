# Git's editor where nobody is at the keyboard. Usage: sh editor SETTING FILE
# It runs an editor that the command itself has named, unless that one needs a person, and else accepts the text.
setting=$1
shift
editor=$(git config --show-scope "$setting" | sed -n 's/^command.//p')
if [ "$setting" = sequence.editor ]; then
    editor=${editor:-${GIT_EDITOR:-true}}
else
    editor=${editor:-${VISUAL:-${EDITOR:-true}}}
fi
program=${editor%% *}
case ${program##*/}${editor#"$program"} in
vi | vim | "vim -f" | "gvim -f" | nvim | nano | pico | emacs | "emacs -nw" | micro | hx | editor | *" --wait" | "code -w" | "subl -w") ;;
*) eval "$editor" '"$@"' ;;
esac
