/* SPDX-License-Identifier: GPL-2.0 */
/* What one user has in this module, over all of their processes. */
#ifndef USER_ACCOUNT_H
#define USER_ACCOUNT_H

#include <linux/types.h>

struct user_account;

struct user_account *user_account_get(struct user_account *like);
void user_account_put(struct user_account *account);
bool user_account_charge(struct user_account *account, long bytes);
void user_account_uncharge(struct user_account *account, long bytes);

#endif
