/*
 * Preloaded into User-Mode Linux, so that it boots on a processor with AMX.
 *
 * Before 6.13, it keeps the first 2,696 bytes of a process's vector registers, which end with AVX-512's and the
 * protection keys. The host takes registers back only at their whole size, and AMX makes that larger. No process of
 * the guest is allowed to use AMX, so the rest is always zero, and this pads it so.
 */
#define _GNU_SOURCE
#include <cpuid.h>
#include <dlfcn.h>
#include <elf.h>
#include <string.h>
#include <sys/uio.h>

enum { PTRACE_SETREGSET = 0x4205, CPUID_XSAVE = 0xd };

static long (*real_ptrace)(int request, int pid, void *address, void *data);

/* Static, because the guest kernel calls on a small stack. It has one processor, so calls never overlap. */
static char registers[64 * 1024];
static struct iovec whole = {.iov_base = registers};

__attribute__((constructor)) static void start(void) {
  unsigned eax, size, ecx, edx;
  __cpuid_count(CPUID_XSAVE, 0, eax, size, ecx, edx);
  whole.iov_len = size;
  real_ptrace = dlsym(RTLD_NEXT, "ptrace");
}

long ptrace(int request, int pid, void *address, void *data) {
  const struct iovec *part = data;
  if (request == PTRACE_SETREGSET && address == (void *)NT_X86_XSTATE && part->iov_len < whole.iov_len) {
    memcpy(registers, part->iov_base, part->iov_len);
    data = &whole;
  }
  return real_ptrace(request, pid, address, data);
}
