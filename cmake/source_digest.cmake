# usage: cmake -DROOT=checkout -DRECIPE=file -DOUTPUT=file.cpp -P source_digest.cmake
# Defines fanfold::net::source_digest(). The recipe's first line describes the compiler, and the others name the sources.
file(STRINGS ${RECIPE} names)
list(POP_FRONT names summary)
foreach(name ${names})
  file(SHA256 ${ROOT}/${name} digest)
  string(APPEND summary "\n${name} ${digest}")
endforeach()
string(SHA256 digest "${summary}")
file(WRITE ${OUTPUT} "#include \"net/source_digest.h\"\n\n"
                     "const char* fanfold::net::source_digest() { return \"${digest}\"; }\n")
