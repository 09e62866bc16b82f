// The shell scripts that look after a sandbox's clone. They run inside the sandbox, because the
// host never runs git in a folder that a sandbox can write.
import { MINUTE } from '../core/base/clock.ts';
import { shellQuote } from '../core/base/processes.ts';
import { DEPENDENCY_PATH, PATHS } from './runtimes/runtime.ts';

export const LONGEST_SCRIPT_MS: number = 30 * MINUTE;

/** The exit code of `prepareScript` when the sandbox's own state keeps it from the new commit. */
export const LEFT_BEHIND = 75;

export const GIT_FUNCTIONS: string = String.raw`
set -e
# A dependency may bring a program named like one that these scripts use.
PATH=${'$'}{PATH#${DEPENDENCY_PATH}:}
git() { command git -c core.hooksPath=/dev/null -c core.quotePath=false "$@"; }
fetch() { git fetch -q --update-shallow --no-recurse-submodules ${PATHS.source} "$@"; }

# The host's repository holds each submodule's commit too, so none needs the network.
update_submodules() {
  git ls-tree -r HEAD | grep '^160000' | while read -r _ _ id path; do
    git submodule -q init -- "$path" 2>/dev/null || continue
    (
      mkdir -p "$path" && cd "$path" &&
        { [ -e .git ] || git init -q; } &&
        { git cat-file -e "$id" 2>/dev/null || fetch --no-tags "refs/modules/$id"; } &&
        git checkout -q --detach "$id" &&
        update_submodules
    ) || exit
  done
}

check_out() {
  fetch "+refs/commits/$1:refs/remotes/origin/live"
  git checkout -q --force -B "$2" "$1"
  update_submodules
}
`;

/** Makes the clone of an image, in an empty /workspace. */
export function checkOutScript(commit: string): string {
  return `${GIT_FUNCTIONS}
git init -q
git remote add origin ${PATHS.source}
mkdir -p .git/info
[ ! -f ${PATHS.source}/info/exclude ] || cat ${PATHS.source}/info/exclude >>.git/info/exclude
check_out ${shellQuote(commit)} sandbox`;
}

const PREPARE = String.raw`
image=${PATHS.image}
marks=.git/jeeves
marked() { value=; [ ! -f $marks/$1 ] || read -r value <$marks/$1; }
mark() { mkdir -p $marks && echo "$2" >$marks/$1; }

# .git comes last, so a copy that was cut short is made again.
copy_image() {
  rm -rf .git.part
  find $image/workspace -mindepth 1 -maxdepth 1 ! -name .git -exec cp -af -t . {} +
  cp -a $image/workspace/.git .git.part
  mv .git.part .git
}

# What the setup commands made, such as node_modules.
products() { git -C $image/workspace ls-files --others --directory; }

renew_products() {
  # Some package managers make their folders read-only.
  find . "$HOME" -type d ! -perm -u+w -exec chmod u+w {} +
  products | grep -E '(^|/)(node_modules|\.?venv)/$' | while read -r path; do rm -rf "./$path"; done
  products | while read -r path; do
    # A file of the sandbox's own wins over a product of the same name, and stays in git's sight.
    own=$(mktemp) saved=$(mktemp)
    [ -d "$path" ] || git --literal-pathspecs add -- "$path" 2>/dev/null || true
    git --literal-pathspecs ls-files -z -- "$path" >"$own" 2>/dev/null || true
    tar -cf "$saved" --ignore-failed-read --null -T "$own"
    (cd $image/workspace && cp -af --parents "./$path" ${PATHS.workspace})
    tar -xf "$saved"
    rm "$own" "$saved"
  done
  # A compiler goes by dates, and must not take what the image built for a build of these files.
  git ls-files -z | xargs -0r touch -ch --
}

adopt_image() {
  [ ! -d $image/home ] || cp -af $image/home/. "$HOME"
  mkdir -p .git/info
  products | sed 's/[][*?\\]/\\&/g; s|^|/|' >>.git/info/exclude
}

# Carries the sandbox's commits and edits over to the new commit, or leaves all as it was.
catch_up() {
  fetch "+refs/commits/$commit:refs/remotes/origin/live"
  if git merge-base --is-ancestor "$1" "$commit" && git merge-base --is-ancestor "$commit" HEAD; then
    return
  fi
  for state in index.lock MERGE_HEAD rebase-merge rebase-apply; do
    [ ! -e .git/$state ]
  done

  before=$(git rev-parse HEAD)
  edits=$(git stash create)
  [ -z "$edits" ] || { git stash store -m 'Edits from before a catch-up' "$edits"; git reset -q --hard; }
  if git rebase -q --onto "$commit" "$1" && { [ -z "$edits" ] || git stash pop -q; }; then
    return
  fi
  git rebase --abort 2>/dev/null || true
  git reset -q --hard "$before"
  [ -z "$edits" ] || git stash pop -q --index
  return 1
}

[ -e .git ] || copy_image

marked image
if [ "$value" != "$key" ]; then
  [ -z "$value" ] || renew_products
  adopt_image
  mark image "$key"
fi

marked commit
if [ "$value" != "$commit" ]; then
  if [ -z "$value" ]; then
    check_out "$commit" "$branch"
  else
    # Whatever goes wrong, the sandbox has to start: only a command in it can put that right.
    trap '[ $? = 0 ] || exit ${LEFT_BEHIND}' EXIT
    catch_up "$value"
    update_submodules
  fi
  mark commit "$commit"
fi
`;

/** Deletes what git ignores, and the home folder. The next start takes both from the image again. */
export const SHED_SCRIPT: string = `${GIT_FUNCTIONS}
[ -f .git/jeeves/image ] || exit 0
echo shed >.git/jeeves/image
find . "$HOME" -type d ! -perm -u+w -exec chmod u+w {} +
git clean -qfdX
find "$HOME" -mindepth 1 -delete`;

/** Brings /workspace to an image and a commit, and keeps the sandbox's own work. */
export function prepareScript(imageKey: string, commit: string, branch: string): string {
  return `key=${imageKey} commit=${shellQuote(commit)} branch=${shellQuote(branch)}${GIT_FUNCTIONS}${PREPARE}`;
}
