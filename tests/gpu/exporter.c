// SPDX-License-Identifier: GPL-2.0
/*
 * An exporter that behaves as NVIDIA's does. It has no mmap(), no vmap() and no pin, it wants
 * peer-to-peer allowed, and its tables have bus addresses and no pages. Those are the addresses
 * that a software device takes, so an imitated NIC with does_dma can move real traffic.
 */
#include <linux/delay.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "base/compat.h"
#include "gpu.h"

static char refuses[64];
module_param_string(refuses, refuses, sizeof(refuses), 0644);
MODULE_PARM_DESC(refuses, "The netdevs of the NICs that have no path to it");

static unsigned long window = ULONG_MAX;
module_param(window, ulong, 0644);
MODULE_PARM_DESC(window, "The most bytes that can be mapped. A buffer counts once for all NICs.");

static unsigned int failures;
module_param(failures, uint, 0644);
MODULE_PARM_DESC(failures, "So many maps fail from now on");

static bool stalls;
module_param(stalls, bool, 0644);
MODULE_PARM_DESC(stalls, "A map waits while this is set");

static unsigned int tries;
module_param(tries, uint, 0444);
MODULE_PARM_DESC(tries, "How many maps have been asked for");

static unsigned int mapped;
module_param(mapped, uint, 0444);
MODULE_PARM_DESC(mapped, "How many mappings there are");

static DEFINE_MUTEX(gpu_mutex);
static unsigned long window_used;

struct allocation {
	void *bytes;
	size_t size;
};

struct buffer {
	struct file *allocation;
	void *bytes;
	unsigned int maps;
};

static int attach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	return !attachment->peer2peer || strstr(refuses, dev_name(attachment->dev)) ? -ENOTSUPP : 0;
}

static bool enter_window(struct dma_buf *dmabuf)
{
	struct buffer *buffer = dmabuf->priv;
	size_t more;
	bool fits;

	mutex_lock(&gpu_mutex);
	tries++;
	mutex_unlock(&gpu_mutex);
	while (READ_ONCE(stalls))
		msleep(20);

	mutex_lock(&gpu_mutex);
	more = buffer->maps ? 0 : dmabuf->size;
	fits = !failures && window_used + more <= window;
	failures -= !!failures;
	if (fits) {
		window_used += more;
		buffer->maps++;
		mapped++;
	}
	mutex_unlock(&gpu_mutex);
	return fits;
}

static struct sg_table *map(struct dma_buf_attachment *attachment, enum dma_data_direction way)
{
	struct sg_table *table = kzalloc(sizeof(*table), GFP_KERNEL);
	struct dma_buf *dmabuf = attachment->dmabuf;
	struct buffer *buffer = dmabuf->priv;
	struct scatterlist *sg;
	unsigned long i;

	if (!table)
		return ERR_PTR(-ENOMEM);
	if (sg_alloc_table(table, dmabuf->size >> PAGE_SHIFT, GFP_KERNEL) ||
	    !enter_window(dmabuf)) {
		sg_free_table(table);
		kfree(table);
		return ERR_PTR(-ENOMEM);
	}
	for_each_sgtable_sg(table, sg, i) {
		struct page *page = vmalloc_to_page(buffer->bytes + i * PAGE_SIZE);

		sg_dma_address(sg) = (uintptr_t)page_address(page);
		sg_dma_len(sg) = PAGE_SIZE;
	}
	return table;
}

static void unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
		  enum dma_data_direction way)
{
	struct buffer *buffer = attachment->dmabuf->priv;

	mutex_lock(&gpu_mutex);
	mapped--;
	if (!--buffer->maps)
		window_used -= attachment->dmabuf->size;
	mutex_unlock(&gpu_mutex);
	sg_free_table(table);
	kfree(table);
}

static void release(struct dma_buf *dmabuf)
{
	struct buffer *buffer = dmabuf->priv;

	WARN_ON(buffer->maps);
	fput(buffer->allocation);
	kfree(buffer);
}

static const struct dma_buf_ops exporter = {
	.attach = attach,
	.map_dma_buf = map,
	.unmap_dma_buf = unmap,
	.release = release,
};

static int export(struct file *file, const struct gpu_range __user *argument)
{
	struct allocation *allocation = file->private_data;
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct gpu_range range;
	struct dma_buf *dmabuf;
	struct buffer *buffer;
	int fd;

	if (copy_from_user(&range, argument, sizeof(range)))
		return -EFAULT;
	if (!range.size || !PAGE_ALIGNED(range.offset | range.size) ||
	    range.offset > allocation->size || range.size > allocation->size - range.offset)
		return -EINVAL;
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	info.ops = &exporter;
	info.size = range.size;
	info.flags = range.flags & O_ACCMODE;
	info.priv = buffer;
	dmabuf = dma_buf_export(&info);
	if (IS_ERR(dmabuf)) {
		kfree(buffer);
		return PTR_ERR(dmabuf);
	}
	buffer->allocation = get_file(file);
	buffer->bytes = allocation->bytes + range.offset;
	fd = dma_buf_fd(dmabuf, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(dmabuf);
	return fd;
}

static long gpu_ioctl(struct file *file, unsigned int number, unsigned long argument)
{
	struct allocation *allocation = file->private_data;

	if (number == GPU_EXPORT)
		return export(file, (void __user *)argument);
	if (number != GPU_ALLOCATE || allocation->bytes)
		return -ENOTTY;
	allocation->bytes = vzalloc(argument);
	allocation->size = allocation->bytes ? PAGE_ALIGN(argument) : 0;
	return allocation->bytes ? 0 : -ENOMEM;
}

static ssize_t gpu_read(struct file *file, char __user *to, size_t length, loff_t *position)
{
	struct allocation *allocation = file->private_data;

	return simple_read_from_buffer(to, length, position, allocation->bytes, allocation->size);
}

static ssize_t gpu_write(struct file *file, const char __user *from, size_t length,
			 loff_t *position)
{
	struct allocation *allocation = file->private_data;

	return simple_write_to_buffer(allocation->bytes, allocation->size, position, from, length);
}

static int gpu_open(struct inode *inode, struct file *file)
{
	struct allocation *allocation = kzalloc(sizeof(*allocation), GFP_KERNEL);

	file->private_data = allocation;
	return allocation ? 0 : -ENOMEM;
}

static int gpu_release(struct inode *inode, struct file *file)
{
	struct allocation *allocation = file->private_data;

	vfree(allocation->bytes);
	kfree(allocation);
	return 0;
}

static const struct file_operations gpu_fops = {
	.owner = THIS_MODULE,
	.open = gpu_open,
	.release = gpu_release,
	.read = gpu_read,
	.write = gpu_write,
	.unlocked_ioctl = gpu_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = GPU_DEVICE,
	.fops = &gpu_fops,
	.mode = 0666,
};
module_misc_device(device);

MODULE_DESCRIPTION("A made-up GPU for the tests of rdmaxport");
MODULE_LICENSE("GPL");
RDX_IMPORT_DMA_BUF();
