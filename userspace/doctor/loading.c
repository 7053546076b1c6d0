// SPDX-License-Identifier: GPL-2.0
/* Why the module is not loaded, or would not load after a reboot. */
#include <string.h>
#include <unistd.h>

#include <libkmod.h>

#include "doctor.h"
#include "util/text.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define DKMS_KEY    "/var/lib/dkms/mok.pub"
#define UBUNTU_KEY  "/var/lib/shim-signed/mok/MOK.der"
#define REBUILD	    "dkms remove rdmaxport/" VERSION "; dkms install rdmaxport/" VERSION

static struct kmod_module *find_module(struct kmod_ctx *kmod, const char *name)
{
	struct kmod_module *module;

	return !kmod_module_new_from_name(kmod, name, &module) && kmod_module_get_path(module) ?
	       module : NULL;
}

static const char *module_info(struct kmod_module *module, const char *key)
{
	struct kmod_list *list = NULL, *item;

	kmod_module_get_info(module, &list);
	kmod_list_foreach(item, list)
		if (!strcmp(kmod_module_info_get_key(item), key))
			return kmod_module_info_get_value(item);
	return NULL;
}

/* An EFI variable has four bytes of attributes before its value. */
static bool needs_signature(void)
{
	const char *enforced = host_text("/sys/module/module/parameters/sig_enforce");
	const char *lockdown = host_text("/sys/kernel/security/lockdown");
	FILE *file = fopen(text_of("%s" SECURE_BOOT, host_root), "re");
	char variable[5] = {};
	bool secure = file && fread(variable, sizeof(variable), 1, file) && variable[4];

	if (file)
		fclose(file);
	return secure || (enforced && *enforced == 'Y') ||
	       (lockdown && !strstr(lockdown, "[none]"));
}

/* Ubuntu's DKMS signs with the key of its shim. */
static const char *enrolment(void)
{
	return text_of("mokutil --import %s",
		       access(text_of("%s" UBUNTU_KEY, host_root), F_OK) ? DKMS_KEY : UBUNTU_KEY);
}

static void check_signature(struct doctor *doctor, struct kmod_module *module)
{
	const char *signer = module_info(module, "signer");

	if (!needs_signature())
		return;
	if (signer)
		report(doctor, UNKNOWN, "module", NULL, enrolment(),
		       "it is signed by '%s'; if loading says that the key was rejected, enrol that key and reboot",
		       signer);
	else
		report(doctor, FAILURE, "module", NULL, text_of(REBUILD "; %s", enrolment()),
		       "it is unsigned, and Secure Boot or the kernel demands a signature");
}

/* Returns a symbol whose version in @provider is not the one that @module was built with. */
static const char *find_mismatch(struct kmod_module *module, struct kmod_module *provider)
{
	struct kmod_list *needs = NULL, *offers = NULL, *need, *offer;

	kmod_module_get_versions(module, &needs);
	kmod_module_get_symbols(provider, &offers);
	kmod_list_foreach(need, needs) {
		const char *name = kmod_module_version_get_symbol(need);

		kmod_list_foreach(offer, offers)
			if (!strcmp(name, kmod_module_symbol_get_symbol(offer)) &&
			    kmod_module_symbol_get_crc(offer) &&
			    (uint32_t)kmod_module_symbol_get_crc(offer) !=
			    (uint32_t)kmod_module_version_get_crc(need))
				return name;
	}
	return NULL;
}

static void check_stack(struct doctor *doctor, struct kmod_ctx *kmod, struct kmod_module *module)
{
	static const char *const providers[] = { "ib_core", "rdma_cm" };

	for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
		struct kmod_module *provider = find_module(kmod, providers[i]);
		const char *symbol = provider ? find_mismatch(module, provider) : NULL;

		if (symbol)
			return report(doctor, FAILURE, "module", NULL, REBUILD,
				      "it was built for another RDMA stack: %s has another version in %s; a new build follows the stack that is installed",
				      symbol, kmod_module_get_path(provider));
	}
}

static struct kmod_ctx *modules_of(const char *release)
{
	const char *directory = text_of("%s/lib/modules/%s", host_root, release);
	struct kmod_ctx *kmod = must(kmod_new(directory, NULL));

	kmod_set_log_priority(kmod, 0);
	return kmod;
}

/* A host that loads the module by hand is left alone. */
static void check_other_kernels(struct doctor *doctor, const char *running)
{
	const char *release;

	if (!find_module(modules_of(running), "rdmaxport"))
		return;
	for_each_name(release, host_names("/lib/modules", "")) {
		struct kmod_ctx *kmod = modules_of(release);

		if (find_module(kmod, "rdma_cm") && !find_module(kmod, "rdmaxport"))
			report(doctor, WARNING, "module", NULL,
			       text_of("dkms install rdmaxport/" VERSION " -k %s    # it needs that kernel's headers",
				       shell_word(release)),
			       "Linux %s is installed without it, so a reboot could lose it",
			       release);
	}
}

/* Says whether it is loaded. */
bool check_module(struct doctor *doctor)
{
	const char *release = host_text("/proc/sys/kernel/osrelease") ?: "unknown", *magic;
	struct kmod_module *module;
	struct kmod_ctx *kmod;

	if (module_is_loaded()) {
		if (other_version())
			report(doctor, WARNING, "module", NULL, NULL, "%s", other_version());
		else
			report(doctor, OK, "module", NULL, NULL, "it is loaded");
		check_other_kernels(doctor, release);
		return true;
	}
	if (host_text("/sys/module/rdmaxport/initstate")) {
		report(doctor, FAILURE, "module", NULL, NULL, "it " HIDDEN_DEVICE);
		return false;
	}

	kmod = modules_of(release);
	module = find_module(kmod, "rdmaxport");
	magic = module ? module_info(module, "vermagic") ?: "" : NULL;
	if (!module) {
		report(doctor, FAILURE, "module", NULL, "dkms install rdmaxport/" VERSION,
		       "it is not built for this kernel, %s", release);
	} else if (!starts_with(magic, text_of("%s ", release))) {
		report(doctor, FAILURE, "module", NULL, REBUILD, "%s was built for Linux %.*s, not %s",
		       kmod_module_get_path(module), (int)strcspn(magic, " "), magic, release);
	} else {
		check_stack(doctor, kmod, module);
		check_signature(doctor, module);
	}
	if (doctor->worst != FAILURE)
		report(doctor, FAILURE, "module", NULL, "modprobe rdmaxport", "it is not loaded");
	return false;
}
