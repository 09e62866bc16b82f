# Stands in for `node`, since a script such as `NODE_OPTIONS=… jest` drops the preload.
case $NODE_OPTIONS in
*"$reporters/node.cjs"*) ;;
*) export NODE_OPTIONS="--require $reporters/node.cjs $NODE_OPTIONS" ;;
esac
exec "$real" "$@"
