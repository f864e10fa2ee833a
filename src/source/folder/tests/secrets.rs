use proptest::prelude::*;

use super::*;

#[track_caller]
fn assert_locked(bytes: &[u8]) -> Folder {
    let (folder, text) = (Folder::with_note(bytes), String::from_utf8_lossy(bytes));
    assert!(folder.post().encrypted, "{text}");
    assert_eq!(folder.body().unwrap(), ENCRYPTED_MARKER, "{text}");
    let listing = format!("{:?}", folder.site);
    assert!(!listing.contains("hunter2") && !listing.contains("Secret"), "{text}\n{listing}");
    folder
}

#[test]
fn a_locked_post_shows_its_title_and_nothing_of_its_body() {
    for bytes in savings("---\ntitle: Diary\nexcerpt: Secret\npassword: hunter2\n---\n# Secret\n") {
        assert_eq!(assert_locked(&bytes).post().title, "Diary");
    }
}

#[test]
fn a_password_locks_however_it_is_typed() {
    for matter in [
        "---\npassword: 0\n---",
        "---\nPassword: false\n---",
        "---\npassword: #hunter2\n---",
        "---\n\"pass\\u0077ord\": hunter2\n---",
        "---\npassword:\n  - hunter2\n---",
        "---\nparams: {password: hunter2}\n---",
        "---\npassword: hunter2\npassword:\n---",
        "+++\n[extra]\npassword = 'hunter2'\n+++",
        "{\n\"password\": \"hunter2\"\n}",
        "title: A\npassword: hunter2\n---",
        "---\n---\npassword: hunter2\n---",
        "Title: A\nPassword: hunter2",
    ] {
        assert_locked(format!("{matter}\n\n# Secret\n").as_bytes());
    }
}

#[test]
fn broken_front_matter_that_may_hold_a_password_locks_and_warns() {
    for matter in [
        "---\ntitle: A: b\npassword: hunter2\n---",
        "---\npassword:hunter2\n---",
        "---\npassword：hunter2\n---",
        "---\ntitle: A\npassword hunter2\n---",
        "---\ntitle: A\n  password:hunter2\n---",
        "---\ntitle: A, password: hunter2\n---",
        "---\ntitle: \"A\npassword: hunter2\n---",
        "---\ntitle: A\n\npassword: hunter2",
        "—\ntitle: A\npassword: hunter2\n—",
        "+++\npassword = hunter2\n+++",
        "{\n\"password\": \"hunter2\",\n}",
    ] {
        let folder = assert_locked(format!("{matter}\n\n# Secret\n").as_bytes());
        let warning = "note.md: its front matter is malformed and may set a password, so it is locked";
        assert_eq!(folder.site.warnings, [warning], "{matter}");
    }
}

#[test]
fn an_empty_password_or_talk_of_one_locks_nothing() {
    for matter in ["password:", "password: ''", "title: Choosing a password\ntags: [password]"] {
        assert_eq!(with_matter(matter).body().unwrap(), "Body\n", "{matter}");
    }
    let example = "```yaml\n---\npassword: example\n---\n```\n";
    assert_eq!(Folder::with_note(example).body().unwrap(), example);
}

#[test]
fn a_file_changed_since_the_listing_is_judged_afresh() {
    let folder = with_matter("title: A");
    let rewrite =
        |matter| std::fs::write(folder.root.path().join("note.md"), format!("---\n{matter}\n---\nSecret"));
    rewrite("password: hunter2").unwrap();
    assert_eq!(folder.body().unwrap(), ENCRYPTED_MARKER);
    rewrite("draft: true").unwrap();
    assert_eq!(folder.body(), Err(ConvertError::Draft));
}

#[test]
fn hexo_locks_by_tag_however_it_is_typed() {
    for (name, tags) in [
        ("diary", "tags: diary"),
        ("diary", "tag: [a, ' diary']"),
        ("'#private'", "tags: ['#private']"),
        ("日记、随笔", "tags: 日记、随笔"),
        ("'a, b'", "tags: a, b"),
        ("1.1", "tags: 1.10"),
        ("diary", "tags: [a, diary"),
        ("diary", "x: &x {tags: [diary]}\n<<: *x"),
    ] {
        let config = format!("encrypt:\n  tags:\n    - {{name: {name}, password: hunter2}}\n");
        let folder = Folder::of(&[("_config.yml", config), ("a.md", format!("---\n{tags}\n---\n# Secret"))]);
        assert!(folder.post().encrypted, "{tags}");
        assert_eq!(folder.post().title, "a");
    }
}

#[test]
fn drafts_are_not_listed() {
    for matter in
        ["draft: true", "Draft: 'yes'", "draft = true", "published: false", "title: A: b\ndraft:true"]
    {
        assert_eq!(with_matter(matter).slugs(), [""; 0], "{matter}");
    }
    for matter in ["draft: false", "draft:", "published: 2026-07-01"] {
        assert_eq!(with_matter(matter).slugs(), ["note"], "{matter}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_neighbouring_lines_unlock_a_password(
        before in "((title|tags|description): ([a-z \\[\\]{}\"'#|>&*!:]{0,4})\n){0,3}",
        line in "[ \t]{0,2}password(:|: | = |：)hunter2",
        after in "([a-z \\[\\]{}\"'#:]{0,6}\n){0,3}(---\n)?",
    ) {
        assert_locked(format!("---\n{before}{line}\n{after}\n# Secret\n").as_bytes());
    }
}
