/* Local copies and walks of strided patches. None needs ARMCI_Init. */
#include "api.h"

void ARMCI_Copy(const void *src, void *dst, int bytes)
{
    const size_t size = larm_check_count(__func__, "bytes", bytes);

    if (size == 0)
        return;
    larm_check_pointer(__func__, "src", src);
    larm_check_pointer(__func__, "dst", dst);
    memmove(dst, src, size);
}

void armci_write_strided(const void *patch, int levels, const int stride[], const int count[],
                         char *buffer)
{
    larm_core_copy_patch(__func__, true, (void *)patch, levels, stride, count, buffer);
}

void armci_read_strided(void *patch, int levels, const int stride[], const int count[],
                        const char *buffer)
{
    larm_core_copy_patch(__func__, false, patch, levels, stride, count, (char *)buffer);
}

void armci_stride_info_init(stride_info_t *info, void *patch, int levels, const int *stride,
                            const int *count)
{
    larm_check_pointer(__func__, "info", info);

    const size_t bytes = larm_core_measure_patch(__func__, patch, levels, stride, count);
    const size_t rows = bytes == 0 ? 0 : bytes / (size_t)count[0];

    larm_check_range(__func__, "the number of rows in count", (int64_t)rows, 0, INT32_MAX);
    *info = (stride_info_t){
        .base_ptr = patch, .stride_levels = levels, .seg_count = {count[0]}, .size = (int)rows};
    for (int level = 0; level < levels; level++) {
        info->stride_arr[level] = stride[level];
        info->seg_count[level + 1] = count[level + 1];
    }
}

static const stride_info_t *check_info(const char *call, const stride_info_t *info)
{
    larm_check_pointer(call, "info", info);
    larm_check_range(call, "info's stride_levels", info->stride_levels, 0, ARMCI_MAX_STRIDE_LEVEL);
    return info;
}

void armci_stride_info_destroy(stride_info_t *info)
{
    check_info(__func__, info);
    *info = (stride_info_t){0};
}

int armci_stride_info_count(const stride_info_t *info)
{
    return check_info(__func__, info)->size;
}

int armci_stride_info_size(const stride_info_t *info)
{
    return check_info(__func__, info)->size;
}

int armci_stride_info_pos(const stride_info_t *info)
{
    return check_info(__func__, info)->pos;
}

int armci_stride_info_has_more(const stride_info_t *info)
{
    check_info(__func__, info);
    return info->pos < info->size;
}

void armci_stride_info_next(stride_info_t *info)
{
    check_info(__func__, info);
    larm_check_range(__func__, "info's pos", info->pos, 0, info->size - 1);
    info->pos++;
    for (int level = 0; level < info->stride_levels; level++) {
        if (++info->itr[level] < info->seg_count[level + 1])
            break;
        info->itr[level] = 0;
    }
}

static int64_t row_offset(const stride_info_t *info)
{
    int64_t offset = 0;

    for (int level = 0; level < info->stride_levels; level++)
        offset += (int64_t)info->itr[level] * info->stride_arr[level];
    return offset;
}

void *armci_stride_info_seg_ptr(const stride_info_t *info)
{
    check_info(__func__, info);
    return info->base_ptr + row_offset(info);
}

int armci_stride_info_seg_size(const stride_info_t *info)
{
    return check_info(__func__, info)->seg_count[0];
}

int armci_stride_info_seg_off(const stride_info_t *info)
{
    const int64_t offset = row_offset(check_info(__func__, info));

    larm_check_range(__func__, "the offset of info's row", offset, INT32_MIN, INT32_MAX);
    return (int)offset;
}
