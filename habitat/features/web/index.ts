export { searchToolSet } from './search-tool.ts';
export { urlToolSet } from './url-tools.ts';
