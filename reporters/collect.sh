# Prints what the runners wrote, and any JUnit report that the run made. Each file follows a line
# with a record separator and its name.
cd "$(dirname "$0")" && reporters=$PWD && cd "$OLDPWD" || exit
{
  ls -tr "$reporters/results" | sed "s|^|$reporters/results/|"
  find . \( -name node_modules -o -name .git \) -prune -o -type f -name '*.xml' \
    -newer "$reporters/started" -exec grep -l '<testcase' {} + | sort
} | while read -r file; do
  printf '\n\036%s\n' "$file"
  cat "$file"
done
