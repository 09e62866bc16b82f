// What a word is likely to be, before anything is known of the log that it stands in.

const setOf = (words: string): Set<string> => new Set(words.trim().split(/\s+/));

/** Words such as these stand in sentences, and never in a header. */
const SMALL_WORDS = setOf(`
  a an the this that these its no not zero all any some and or but if when while than then as at by
  for from in into of on to with without after before since until is are was were be been has have
  had can cannot could will would should must may do does did found level over under via through
  during about per between again already only now
`);

/** What a program does, and how that can turn out. */
const ACTIONS = setOf(`
  get set put post head patch add remove delete create drop insert update select alter open close
  read write send sent receive start stop begin end finish done restart reload pause resume suspend
  enable disable lock unlock load unload save store fetch push pull connect disconnect bind listen
  accept reject allow deny grant revoke enter exit leave join mount unmount attach detach install
  uninstall upgrade configure register unregister subscribe unsubscribe login logout acquire release
  allocate free commit rollback abort cancel retry reset clear flush sync copy move rename parse
  encode decode encrypt decrypt sign verify check find run kill wait sleep wake show hide init seek
  stat make change import export upload download resolve execute request response reply got lost
  up down off out ok good bad new old high low full empty first last next min max minimum maximum
  valid invalid active inactive idle busy ready alive dead online offline available unavailable
  hit miss slow fast early late large small long short many few local remote input output inbound
  outbound source target primary secondary normal critical unknown successful successfully complete
`);

/** What a program does it to. */
const THINGS = setOf(`
  file directory folder path link socket pipe port address connection session client server host
  user group password key token certificate signature header body message packet data buffer memory
  disk device network interface process thread task job service unit table column row index type
  name value size length count number time date version mode state status option argument parameter
  function method class object string block query command configuration error warning
`);

const INFLECTED = /[a-z]{3}(?:ed|ing)$/i;
const PARTS = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g;

export function isSmallWord(word: string): boolean {
  return SMALL_WORDS.has(word.toLowerCase());
}

/** Whether it says what happened, as `opened`, `read`, `idle` and `onStop` do. */
export function tellsEvent(word: string): boolean {
  const lower = word.toLowerCase();
  if (SMALL_WORDS.has(lower) || ACTIONS.has(lower) || INFLECTED.test(word)) return true;
  if (word.includes('.') || !isIdentifier(word)) return false;
  return (word.match(PARTS) ?? []).some((part) => ACTIONS.has(part.toLowerCase()));
}

/** Whether messages are commonly written in it, which makes it an unlikely name. */
export function isEveryday(word: string): boolean {
  return THINGS.has(word.toLowerCase()) || tellsEvent(word);
}

/** Spelt as only names in programs are: `mailQueue`, `user_profile`, `cart-api`, `shop.socket`. */
export function isIdentifier(word: string): boolean {
  return /[a-z][A-Z]|[a-z][_./-]+[A-Za-z]/.test(word);
}

/** Words that are never taken for a value, however many others stand in their place. */
export const OUTCOME =
  /(?:Error|Exception)$|^E[A-Z]{4,}$|^ERR_|^(?:[Ff]ail(?:ed|ure)|succe(?:ss|eded)|refused|denied|timeout)$/;
