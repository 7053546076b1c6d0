/* SPDX-License-Identifier: GPL-2.0 */
/* How blk-mq differs between kernels. probe-kernel finds out, and writes probes.h. */
#ifndef RAMDISK_COMPAT_H
#define RAMDISK_COMPAT_H

#include <linux/blk-mq.h>

#include "probes.h"

#ifdef HAVE_SHOULD_MERGE
#define COMPAT_TAG_SET_FLAGS BLK_MQ_F_SHOULD_MERGE
#else
#define COMPAT_TAG_SET_FLAGS 0
#endif

static inline int compat_map_sg(struct request *rq, struct scatterlist *sgl)
{
#ifdef HAVE_MAP_SG_QUEUE
	return blk_rq_map_sg(rq->q, rq, sgl);
#else
	return blk_rq_map_sg(rq, sgl);
#endif
}

static inline struct gendisk *compat_alloc_disk(struct blk_mq_tag_set *set,
						struct queue_limits *limits)
{
#ifdef HAVE_ALLOC_DISK_LIMITS
	return blk_mq_alloc_disk(set, limits, NULL);
#else
	struct gendisk *disk = blk_mq_alloc_disk(set, NULL);

	if (!IS_ERR(disk)) {
		blk_queue_max_hw_sectors(disk->queue, limits->max_hw_sectors);
		blk_queue_max_segments(disk->queue, limits->max_segments);
		blk_queue_max_segment_size(disk->queue, limits->max_segment_size);
		blk_queue_flag_set(QUEUE_FLAG_NONROT, disk->queue);
	}
	return disk;
#endif
}

#endif
