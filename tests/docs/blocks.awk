# Turns the code blocks of one language in Markdown pages into a source file. A block that defines a function or
# a type gets a namespace. Any other is a function's body, and may use its page's names in surroundings.hpp.

$0 == "```" language {
  inside = 1
  defines = 0
  body = "#line " FNR + 1 " \"" FILENAME "\"\n"
  next
}

inside && $0 == "```" {
  inside = 0
  page = FILENAME
  gsub(/.*\/|\.md$/, "", page)
  if (defines) {
    blocks = blocks "namespace block_" ++count " {\n" body "}\n"
  } else {
    includes = includes "#include \"surroundings.hpp\"\n"
    blocks = blocks "namespace " page "_page { void block_" ++count "() {\n" body "} }\n"
  }
}

inside && /^#include/ {
  includes = includes $0 "\n"
  $0 = ""
}

inside {
  defines = defines || /^(struct |(void|int|double|__[a-z]+__) [^=]*\{)/
  body = body $0 "\n"
}

END { printf "%s%s", includes, blocks }
