/*
 * Asks the kernel to name one of its addresses. It is run on demand, and never attached.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/kernel_names.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct kernel_naming naming;

SEC("syscall")
int name_address(void)
{
    static const char format[] = "%pS";
    __u64 argument = naming.address;

    return bpf_snprintf(naming.text, sizeof(naming.text), format, &argument, sizeof(argument)) <= 0;
}
