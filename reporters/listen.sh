# Sourced in a sandbox before the project's test command. From here on, each runner that the command
# starts also writes its results to $reporters/results, however deep in wrappers it is.
mkdir -p "$reporters/results" "$reporters/bin"
: >"$reporters/started"

for program in node go cargo; do
  real=$(command -v $program) || continue
  printf '#!/bin/sh\nreporters="%s" real="%s"\n. "$reporters/%s.sh"\n' \
    "$reporters" "$real" $program >"$reporters/bin/$program"
  chmod +x "$reporters/bin/$program"
done

# A command may set a PYTHONPATH of its own, and tox clears it, so the environments are told too.
for packages in .venv venv env .tox/* .nox/* "$HOME/.local" "$HOME"/.cache/pypoetry/virtualenvs/* "$VIRTUAL_ENV"; do
  for folder in "$packages"/lib/python*/site-packages; do
    [ -z "$packages" ] || [ ! -w "$folder" ] ||
      echo "import sys; sys.path.append('$reporters/python'); import jeeves_hooks" >"$folder/jeeves.pth"
  done
done

export PATH="$reporters/bin:$PATH"
export NODE_OPTIONS="--require $reporters/node.cjs $NODE_OPTIONS"
export PYTHONPATH="$reporters/python${PYTHONPATH:+:$PYTHONPATH}"
export TOX_OVERRIDE="testenv.pass_env+=PYTHONPATH${TOX_OVERRIDE:+;$TOX_OVERRIDE}"
unset program real packages folder reporters
