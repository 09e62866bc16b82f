// The shell scripts that look after a sandbox's clone. They run inside the sandbox, because the
// host never runs git in a folder that a sandbox can write.
import { shellQuote } from '../projects/git.ts';
import { PATHS } from './runtimes/runtime.ts';

/** The exit code of `prepareScript` when the sandbox's own work conflicts with the new commit. */
export const LEFT_BEHIND = 75;

const COMMON = String.raw`
set -e
git() { command git -c core.hooksPath=/dev/null -c core.quotePath=false "$@"; }
fetch() { git fetch -q --update-shallow --no-recurse-submodules ${PATHS.source} "$@"; }

# The host's repository holds each submodule's commit too, so none needs the network.
update_submodules() {
  git ls-tree -r HEAD | grep '^160000' | while read -r _ _ id path; do
    git submodule -q init -- "$path" 2>/dev/null || continue
    (
      mkdir -p "$path" && cd "$path"
      [ -e .git ] || git init -q
      fetch --no-tags "refs/modules/$id"
      git checkout -q --detach "$id"
      update_submodules
    )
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
  return `${COMMON}
git init -q
git remote add origin ${PATHS.source}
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
    (cd $image/workspace && cp -af --parents "./$path" ${PATHS.workspace})
  done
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
  for state in MERGE_HEAD rebase-merge rebase-apply; do
    [ ! -e .git/$state ] || exit ${LEFT_BEHIND}
  done

  before=$(git rev-parse HEAD)
  edits=$(git stash create)
  [ -z "$edits" ] || { git stash store -m 'Edits from before a catch-up' "$edits"; git reset -q --hard; }
  if git rebase -q --onto "$commit" "$1" && { [ -z "$edits" ] || git stash pop -q; }; then
    update_submodules || exit ${LEFT_BEHIND}
    return
  fi
  git rebase --abort 2>/dev/null || true
  git reset -q --hard "$before"
  [ -z "$edits" ] || git stash pop -q --index
  exit ${LEFT_BEHIND}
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
  if [ -z "$value" ]; then check_out "$commit" "$branch"; else catch_up "$value"; fi
  mark commit "$commit"
fi
`;

/** Brings /workspace to an image and a commit, and keeps the sandbox's own work. */
export function prepareScript(imageKey: string, commit: string, branch: string): string {
  return `key=${imageKey} commit=${shellQuote(commit)} branch=${shellQuote(branch)}${COMMON}${PREPARE}`;
}

/** Commits whatever has changed, and prints the id of HEAD. */
export function commitScript(message: string): string {
  return `${COMMON}
git add --all
git diff --cached --quiet || git commit -q --no-gpg-sign -m ${shellQuote(message)}
git rev-parse HEAD`;
}

/** Where a bundle waits on its way in or out. */
export const BUNDLE_PATH = `${PATHS.workspace}/.git/jeeves/transfer.bundle`;

/** Bundles the commits since `base`, and prints the id of HEAD. */
export function bundleScript(base: string): string {
  return `${COMMON}
git bundle create -q ${BUNDLE_PATH} ${shellQuote(`${base}..HEAD`)}
git rev-parse HEAD`;
}

export function unbundleScript(commit: string): string {
  return `${COMMON}
git bundle unbundle ${BUNDLE_PATH} >/dev/null
git reset -q --hard ${shellQuote(commit)} --
update_submodules`;
}
