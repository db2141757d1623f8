/*
 * Asks the kernel to name one of its addresses. It is run on demand, and never attached.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 address;
char text[640]; /* "function", "function [module]", or the address in hexadecimal */

SEC("syscall")
int name_address(void)
{
    static const char format[] = "%ps";
    __u64 argument = address;

    return bpf_snprintf(text, sizeof(text), format, &argument, sizeof(argument)) <= 0;
}
