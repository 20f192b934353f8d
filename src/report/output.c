#include "report/output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/settings_table.h"
#include "base/standard_fds.h"

/* What does not fit is dropped, and leaves the name full. */
static void append(struct larm_file_name *name, const char *text, size_t length)
{
    const size_t used = strlen(name->text);
    const size_t bytes = larm_min(larm_min(length, strlen(text)), sizeof name->text - 1 - used);

    memcpy(name->text + used, text, bytes);
    name->text[used + bytes] = '\0';
}

static bool is_full(const struct larm_file_name *name)
{
    return strlen(name->text) == sizeof name->text - 1;
}

static void append_process(struct larm_file_name *name)
{
    char number[24];

    snprintf(number, sizeof number, "%d", (int)getpid());
    append(name, number, sizeof number);
}

/* PBS adds a dot and its server's name. Outside a batch system, the process stands for the job. */
static void append_job(struct larm_file_name *name)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID"};

    for (size_t i = 0; i < LARM_COUNT_OF(variables); i++) {
        const char *job = getenv(variables[i]);

        if (job && isdigit((unsigned char)*job)) {
            append(name, job, strcspn(job, "./"));
            return;
        }
    }
    append_process(name);
}

/* Returns 0 or an error number, and leaves the file as it was. */
static int try_file(const char *name)
{
    const int fd = LARM_NEW_FD(open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    struct stat file;

    if (fd >= 0)
        return close(fd) == 0 && unlink(name) == 0 ? 0 : errno;
    if (errno != EEXIST || stat(name, &file) != 0 || access(name, W_OK) != 0)
        return errno;
    return S_ISDIR(file.st_mode) ? EISDIR : 0;
}

struct larm_file_name larm_output_choose(const char *pattern)
{
    struct larm_file_name name = {""};

    if (*pattern == '\0')
        return name;
    if (*pattern != '/' && getcwd(name.text, sizeof name.text))
        append(&name, "/", 1);
    else
        name.text[0] = '\0';
    for (const char *at = pattern; *at; at++) {
        const bool is_code = at[0] == '%' && at[1] != '\0' && strchr("jp%", at[1]);

        at += is_code;
        if (is_code && *at == 'j')
            append_job(&name);
        else if (is_code && *at == 'p')
            append_process(&name);
        else
            append(&name, at, 1);
    }
    const int error = is_full(&name) ? ENAMETOOLONG : try_file(name.text);

    if (error != 0)
        larm_warn("ARMCI_PROFILE: %.1024s cannot be written now: %s; the job goes on, but will "
                  "leave no profile unless that is put right before it ends",
                  name.text, larm_strerror(error));
    return name;
}

struct larm_file_name larm_output_part(const struct larm_file_name *whole, const char *part)
{
    const char *dot = strrchr(whole->text, '.');
    struct larm_file_name name = {""};

    append(&name, whole->text, dot ? (size_t)(dot - whole->text) : SIZE_MAX);
    append(&name, ".part", SIZE_MAX);
    append(&name, part, SIZE_MAX);
    append(&name, ".json", SIZE_MAX);
    return name;
}

/* NULL if memory runs out. The program's locale might put commas into the numbers. */
static char *render(const struct larm_report *report, larm_report_writer *writer)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *text = NULL;
    size_t length;

    if (!plain)
        return NULL;
    FILE *out = open_memstream(&text, &length);

    if (out) {
        const locale_t programs = uselocale(plain);

        writer(report, out);
        uselocale(programs);
        const bool failed = ferror(out);

        if (fclose(out) != 0 || failed) {
            free(text);
            text = NULL;
        }
    }
    freelocale(plain);
    return text;
}

/* Returns 0 or an error number, as does write_file. */
static int write_report(int fd, const struct larm_report *report, larm_report_writer *writer)
{
    char *text = render(report, writer);
    int error = text ? 0 : ENOMEM;

    for (const char *rest = text; error == 0 && *rest;) {
        const ssize_t written = write(fd, rest, strlen(rest));

        if (written >= 0)
            rest += written;
        else if (errno != EINTR)
            error = errno;
    }
    free(text);
    return error;
}

static int write_file(const char *name, const struct larm_report *report)
{
    const bool as_json = larm_report_format(name) == LARM_REPORT_JSON;
    int fd;

    do
        fd = LARM_NEW_FD(open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    while (fd < 0 && errno == EINTR);
    if (fd < 0)
        return errno;
    const int error =
        write_report(fd, report, as_json ? larm_report_write_json : larm_report_write_html);

    /* Network file systems report a full disk only now. */
    return close(fd) != 0 && error == 0 && errno != EINTR ? errno : error;
}

void larm_output_table(const struct larm_report *report)
{
    const int error = write_report(STDERR_FILENO, report, larm_report_write_table);

    if (error != 0)
        larm_warn("ARMCI_STATS: cannot print the table: %s", larm_strerror(error));
}

bool larm_output_file(const struct larm_report *report, const struct larm_file_name *name)
{
    const int error = is_full(name) ? ENAMETOOLONG : write_file(name->text, report);

    if (error != 0)
        larm_warn("ARMCI_PROFILE: cannot write %.1024s: %s; name a file that this host can write",
                  name->text, larm_strerror(error));
    return error == 0;
}
