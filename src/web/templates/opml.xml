<?xml version="1.0" encoding="utf-8"?>
<opml version="2.0">
  <head><title>{{ config.name }}</title></head>
  <body>
    {% for (site, feed) in sites -%}
    {% let home = site.home().unwrap_or(site.href.clone()) -%}
    <outline text="{{ site.served.title() }}" title="{{ site.served.title() }}"
      {%- if let Some(feed) = feed %} type="rss" xmlUrl="{{ feed }}" htmlUrl="{{ home }}"
      {%- else %} type="link" url="{{ home }}"{% endif %}
      {%- if !site.served.description().is_empty() %} description="{{ site.served.description() }}"{% endif %}/>
    {% endfor -%}
  </body>
</opml>
