/* symbols LIBRARY: checks what a binary from release 0.1 finds when it asks for LIBRARY. */
#include <dlfcn.h>
#include <stdio.h>

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the long names take several lines. */
/* Every C++ program calls one of these first. They took structs that have other layouts now. */
static const char* const kRetired[] = {
    "_ZN7oarlock5Model4LoadERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_"
    "11LoadOptionsE",
    "_ZN7oarlock5Model9FromBytesESt4spanIKSt4byteLm18446744073709551615EES4_NS_9OwnershipERKNS_"
    "6LimitsE",
    "_ZN7oarlock7SessionC1ERKNS_5ModelERKNS_14SessionOptionsE",
    "_ZN7oarlock9ModelFile4OpenERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKNS_"
    "11LoadOptionsE",
    "_ZN7oarlock9ModelFile9FromBytesESt4spanIKSt4byteLm18446744073709551615EES4_NS_9OwnershipERKNS_"
    "6LimitsE",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL || dlsym(library, "_ZN7oarlock7VersionEv") == NULL) {
    fprintf(stderr, "the library is not found under its old name: %s\n", dlerror());
    return 1;
  }
  int status = 0;
  for (size_t i = 0; i < sizeof(kRetired) / sizeof(*kRetired); ++i) {
    if (dlsym(library, kRetired[i]) == NULL) continue;
    fprintf(stderr, "an old C++ binary could call %s\n", kRetired[i]);
    status = 1;
  }
  return status;
}
