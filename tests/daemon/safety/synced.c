/* Preloaded, this keeps in $SYNCED what a disk is sure to hold: each file's bytes and each folder's
 * names as of their last sync, by inode. test_power_cuts.py puts those back in place of the rest. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A second name keeps the inode's number from going to another file. */
static void pin(int folder, const char *name, unsigned long inode) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%lu.pin", getenv("SYNCED"), inode);
    linkat(folder, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static void copy_names(const char *path, FILE *copy) {
    DIR *folder = opendir(path);
    struct stat status;
    for (struct dirent *each; (each = readdir(folder));)
        if (!fstatat(dirfd(folder), each->d_name, &status, AT_SYMLINK_NOFOLLOW)) {
            pin(dirfd(folder), each->d_name, status.st_ino);
            fprintf(copy, "%lu %u %s\n", (unsigned long)status.st_ino, status.st_mode, each->d_name);
        }
    closedir(folder);
}

static void copy_bytes(int fd, const char *path, FILE *copy) {
    /* Closing a second descriptor would drop SQLite's locks, so use its own. */
    int source = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY ? open(path, O_RDONLY) : fd;
    char block[1 << 14];
    off_t at = 0;
    for (ssize_t size; (size = pread(source, block, sizeof block, at)) > 0; at += size)
        fwrite(block, 1, size, copy);
    if (source != fd) close(source);
}

int fsync(int fd) {
    char path[32], draft[PATH_MAX], kept[PATH_MAX];
    struct stat status;
    if (fstat(fd, &status)) return -1;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    snprintf(draft, sizeof draft, "%s/draft-%d", getenv("SYNCED"), gettid());
    snprintf(kept, sizeof kept, "%s/%lu", getenv("SYNCED"), (unsigned long)status.st_ino);
    FILE *copy = fopen(draft, "w");
    pin(AT_FDCWD, path, status.st_ino);
    if (S_ISDIR(status.st_mode)) copy_names(path, copy);
    else copy_bytes(fd, path, copy);
    return fclose(copy) || rename(draft, kept) ? -1 : 0;
}

int fdatasync(int fd) { return fsync(fd); }
