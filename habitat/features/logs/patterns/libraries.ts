// Which frames are not the app's own: those of the language, and of packages that were installed.

const INSTALLED =
  /(?:^|[/\\])(?:node_modules|site-packages|dist-packages|vendor|gems|\.cargo|\.rustup|rustc|\.bun|\.julia|pkg[/\\]mod|lib(?:64)?[/\\](?:python|ruby)[\d.]*|Python\d+[/\\]Lib)[/\\]|@v\d/;
const RUNTIME =
  /^(?:node:|bun:|ext:|dart:|\.\/\w+\.jl$|native$|index \d|<|\[|internal\/.*\.js$|\/usr\/(?:share|lib|include|local\/go)\/|(?:\.\/)?library\/(?:std|core|alloc)\/|[\w-]+ \(\d[\w.]*\) )/;
const GO_PACKAGE =
  /^(?:panic$|(?:runtime|net|testing|reflect|sync|syscall|os|io|bufio|log|fmt|time|context|strings|strconv|sort|slices|database|encoding|crypto|internal|text|html)[./])/;
const RUST_CRATE =
  /^<?(?:std|core|alloc|tokio|anyhow|hyper|axum|futures\w*|__rustc)::|^(?:rust_begin_unwind|_\w+|main|<unknown>|start_thread|clone3?)$/;
const JVM_PACKAGE =
  /^(?:javax?|jakarta|jdk|sun|kotlinx?|scala|groovy|clojure|akka|reactor|okhttp3|okio|retrofit2|feign|android|play|redis\.clients|ch\.qos|software\.amazon|com\.(?:sun|google|fasterxml|zaxxer|mysql|mongodb|amazonaws|rabbitmq)|io\.(?:netty|undertow|vertx|quarkus|smallrye|micronaut|micrometer|javalin|ktor|grpc|lettuce|reactivex|opentelemetry|sentry)|org\.(?:springframework|apache|hibernate|eclipse|jboss|glassfish|postgresql|mariadb|sqlite|h2|junit|jooq|quartz|slf4j|jetbrains))\./;
const DOTNET_NAMESPACE =
  /^(?:(?:System|Microsoft|Npgsql|Newtonsoft|Serilog|StackExchange|Dapper|Polly|MediatR|Swashbuckle)\.|lambda_method)/;

export function isLibrary({
  file = '',
  function: name = '',
}: {
  file?: string;
  function?: string;
}): boolean {
  if (INSTALLED.test(file) || RUNTIME.test(file)) return true;
  if (/\.(?:go|s)$/.test(file))
    return GO_PACKAGE.test(name) || /\/src\/(?:runtime|net)\//.test(file);
  if (JVM_PACKAGE.test(name) || DOTNET_NAMESPACE.test(name)) return true;
  return file === '' && (name === '' || RUST_CRATE.test(name));
}
