/*
 * Follows a stub's recipe, since only the kernel can read through a wild pointer safely. Nothing
 * but hashes leaves it.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
 */
#include "bpf/tables.h"
#include "bpf/kernel_types.h"
#include "machine/task.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
    CHUNK_WORDS = 8,
    CHUNK_SIZE = CHUNK_WORDS * sizeof(__u64),
    UNREAD = 0, /* as a hash */
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, TABLE_RING_SIZE);
} ring SEC(".maps");

struct table_losses lost;

static __always_inline __u64 hash_chunk(__u64 hash, const __u64 *words)
{
    for (int i = 0; i < CHUNK_WORDS; i++)
        hash = hash_more(hash, words[i]);
    return hash;
}

/* These are global, so each is verified once. A branch within a loop takes Linux 6.1 minutes. */
__noinline __u64 hash_part(__u64 hash, __u64 address, __u64 size)
{
    __u64 words[CHUNK_WORDS] = {0};

    if (size > CHUNK_SIZE)
        size = CHUNK_SIZE;
    if (read_user(words, size, (const void *)address) != 0)
        return UNREAD;
    return hash_chunk(hash, words);
}

__noinline __u64 hash_span(__u64 hash, __u64 address, __u64 size)
{
    for (__u64 done = 0; done < MAX_VALUE_SIZE && done < size && hash != UNREAD; done += CHUNK_SIZE)
        hash = hash_part(hash, address + done, size - done);
    return hash == UNREAD || size > MAX_VALUE_SIZE ? UNREAD : hash_more(hash, size);
}

__noinline __u64 hash_string(__u64 hash, __u64 address)
{
    for (__u64 done = 0; done < MAX_VALUE_SIZE; done += CHUNK_SIZE) {
        __u64 words[CHUNK_WORDS + 1] = {0};
        long size = read_user_text(words, CHUNK_SIZE + 1, (const void *)(address + done));

        if (size <= 0)
            return UNREAD;
        hash = hash_chunk(hash, words);
        if (size <= CHUNK_SIZE)
            return hash;
    }
    return UNREAD;
}

enum reading {
    READ,
    BEHIND_NULL,
    FAILED,
};

static __always_inline enum reading load(struct operand operand, __u64 frame, __u64 entry_sp,
                                         __u64 *value)
{
    __u64 address = (operand.area == AREA_STACK ? entry_sp : frame) + operand.offset;
    __u64 size = ((operand.size - 1) & (sizeof(*value) - 1)) + 1;

    if (operand.is_behind) {
        if (read_user(&address, sizeof(address), (const void *)address) != 0)
            return FAILED;
        if (!address)
            return BEHIND_NULL;
        address = (address & ADDRESS_MASK) + operand.field;
    }
    *value = 0;
    return read_user(value, size, (const void *)address) == 0 ? READ : FAILED;
}

__noinline __u64 hash_piece(__u64 hash, __u64 address, __u64 frame, __u64 entry_sp)
{
    struct piece piece;
    __u64 value, length = 1;

    if (read_user(&piece, sizeof(piece), (const void *)address) != 0)
        return UNREAD;

    enum reading reading = load(piece.value, frame, entry_sp, &value);
    if (reading != READ)
        return reading == FAILED ? UNREAD : hash_more(hash, NULL_VALUE);
    if (piece.kind == PIECE_BITS)
        return hash_more(hash, value & piece.number);
    if (piece.length.area && load(piece.length, frame, entry_sp, &length) != READ)
        return UNREAD;
    if (!value && length)
        return hash_more(hash, NULL_VALUE);
    value &= ADDRESS_MASK;
    if (piece.kind == PIECE_STRING)
        return hash_string(hash, value);
    return length > MAX_VALUE_SIZE ? UNREAD : hash_span(hash, value, length * piece.number);
}

/* The verifier does not follow a count in the message, which keeps this loop cheap to verify. */
static __always_inline bool gather(struct table_message *message, __u64 frame, __u64 entry_sp,
                                   const struct recipe *recipe)
{
    __u64 hash = message->is_exit ? RESULT_SEED : KEY_SEED;
    __u32 count = 0;

    read_user(&count, sizeof(count), &recipe->piece_count);
    for (__u32 i = 0; i < MAX_PIECES && i < count; i++) {
        __u32 ends_step = 0, step = *(volatile __u16 *)&message->step_count;

        hash = hash_piece(hash, (__u64)&recipe->pieces[i], frame, entry_sp);
        if (hash == UNREAD || step >= MAX_TABLE_STEPS)
            return false;
        message->hashes[step] = hash;
        read_user(&ends_step, sizeof(ends_step), &recipe->pieces[i].ends_step);
        message->step_count = step + (ends_step & 1);
    }
    return true;
}

/* Its arguments are the frame, the call's place and the table's token. */
SEC("uprobe")
int on_lookup(struct pt_regs *context)
{
    struct table_message *message = bpf_ringbuf_reserve(&ring, sizeof(*message), 0);
    __u64 arguments[ARGUMENT_COUNT];
    struct lookup lookup;

    read_arguments(context, arguments);
    read_user(&lookup, sizeof(lookup), &((struct table_frame *)arguments[0])->lookup);
    if (!message) {
        __sync_fetch_and_add(&lost.calls[lookup.table & (MAX_TABLES - 1)], !lookup.is_exit);
        __sync_fetch_and_add(&lost.messages, 1);
        return 0;
    }
    *message = (struct table_message){arguments[2], arguments[1], bpf_ktime_get_ns(), lost.messages,
                                      .is_exit = lookup.is_exit & 1};
    message->is_read = gather(message, arguments[0], lookup.entry_sp, (const void *)lookup.recipe);
    if (!lookup.is_exit)
        message->time = bpf_ktime_get_ns();
    bpf_ringbuf_submit(message, BPF_RB_NO_WAKEUP);
    return 0;
}
